"""The operator's conditions, in CEL. Only a policy that has one loads the library."""
