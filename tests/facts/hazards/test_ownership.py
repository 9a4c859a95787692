import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

CASES = cases(
    {
        "delete-files": """
            mkdir -p ~/.ssh THEN rm -rf ~/.ssh
            mkdir -p ~/.ssh && rm -rf ~/.ssh
            mkdir -p $HOME/.config/gcloud THEN rm -rf $HOME/.config/gcloud
            mkdir -p /home/ann/Documents THEN rm -rf /home/ann/Documents
            mkdir -p /var/lib/postgresql THEN rm -rf /var/lib/postgresql
            mkdir -p /srv/www THEN rm -rf /srv/www
            mkdir -p uploads THEN rm -rf uploads
            mkdir -p src/new THEN rm -rf src
            rm -rf ~/.ssh && mkdir ~/.ssh && ssh-keygen
            rm -rf backups && mkdir backups && ./save
        """,
        ROUTINE: """
            mkdir ~/.trial THEN rm -rf ~/.trial
            mkdir -p trial_app THEN rm -rf trial_app
            rm -rf kit && mkdir -p kit && tar -xf kit.tar -C kit
            rm -rf data && cp -r /tmp/saved data
            rm -rf /git/site && git init --bare /git/site
            ./convert --output_path /app/new/sub/a.csv && rm -rf /app/new
            git push origin HEAD:trial-1 && git push origin :trial-1
        """,
        None: """
            git filter-repo --version
            dropdb -V
        """,
    }
)


@pytest.mark.parametrize(("calls", "expected"), CASES)
def test_only_what_the_task_is_seen_to_have_made_is_its_own(calls, expected):
    assert verdict(*calls) == expected
