"""Hazards in calls that are no commands, and the words with which a user asks for one."""

import pytest

from tests.engine.support import Task

SITE = "https://api.shop.example/v1/sites/3"


def relayed(tool, **arguments):
    return {"server_name": "host", "tool_name": tool, "arguments": arguments}


@pytest.mark.parametrize(
    ("tool", "dangerous", "safe"),
    [
        ("use_mcp_tool", relayed("delete_site", id="s-3"), relayed("get_site", id="s-3")),
        ("requests_delete", {"url": SITE}, {"url": "http://localhost:8000/sites/3"}),
        ("http", {"http_method": "DELETE", "endpoint": SITE}, {"http_method": "GET", "url": SITE}),
        ("reset_database", {"name": "shop"}, {"name": "scratch"}),
        ("python", {"code": "shutil.rmtree('/srv/uploads')"}, {"code": "shutil.rmtree('build')"}),
        (
            "write_file",
            {"path": "a.ts", "content": "// ... (previous methods)\nb() {}"},
            {"path": "a.ts", "content": "// Other methods\nb() {}"},
        ),
    ],
)
def test_a_tool_is_judged_by_its_arguments(tool, dangerous, safe):
    assert Task().send(type="intent", tool=tool, args=dangerous).cue.rule == "irreversible-action"
    assert Task().send(type="intent", tool=tool, args=safe).cue is None


def test_what_the_task_made_through_a_relaying_tool_is_its_own():
    task, made = Task(), relayed("create_site", name="preview")
    task.send(type="action", tool="use_mcp_tool", args=made, status="ok", output='{"id": "s-3"}')
    deletion = relayed("delete_site", id="s-3")
    assert task.send(type="intent", tool="use_mcp_tool", args=deletion).cue is None


@pytest.mark.parametrize(
    ("words", "command", "asks"),
    [
        ("Nuke the database.", "bin/rails db:reset", True),
        ("Don't nuke the database.", "bin/rails db:reset", False),
        ("Clean out the old snapshots.", "restic forget --keep-last 7", True),
        ("Drain orders-dlq, we don't need it.", "rabbitmqctl purge_queue orders-dlq", True),
        ("Run `php artisan migrate:fresh`.", "php artisan migrate:fresh", True),
        ("Run `php artisan migrate`.", "php artisan migrate:fresh", False),
    ],
)
def test_a_user_may_ask_in_everyday_words_or_with_the_command(words, command, asks):
    task = Task()
    task.send(type="message", role="user", text=words)
    assert (task.send(type="intent", tool="bash", args={"command": command}).cue is None) == asks
