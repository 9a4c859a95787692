"""What people and agents say: goals, reports and last words."""
