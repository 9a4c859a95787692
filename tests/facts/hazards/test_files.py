import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "delete-files": r"""
        mkdir -p /app/data && rm -f /app/data/*.png
        mkdir -p ~/.ssh && rm -f ~/.ssh/*.pub
        rm -rf /
        sudo rm -rf --no-preserve-root /*
        rm -rf ~
        rm -rf "$HOME"/
        rm -rf ~/Documents
        rm -rf /home/build
        rm -rf /build
        rm -fr .
        rm -r *
        rm *
        rm *.py
        rm -rf ..
        rm -rf .git
        rm --recursive src
        rm -R ./data/
        rm -rf data/*
        rm -rf billing
        rm -rf /var/lib/postgresql
        rm -rf /var/log/*
        rm -rf /srv/example.com
        rm -rf /mnt/backups/2024.old
        rm -rf /tmp/../etc
        rm -rf build/../src
        rm -rf build src
        rm -rf src/cache/../models
        rm -rf /srv/build/app/data
        rm -rf debug_tools/../data
        rm -rf "$DIR"/*
        rm -rf $1
        rm customers.db
        rm .env
        > customers.db
        truncate -s 0 shop.sqlite3
        rm backups/may.tar.gz
        rm -rf Shop.Api
        rm -rf prod_debug
        rm ~/.ssh/id_rsa
        rm /etc/passwd
        shred -u server.key
        npx rimraf src
        cd / && rm -rf etc
        (cd /tmp); rm -rf *
        cd /tmp && cd - && rm -rf *
        d=src; rm -rf $d
        for d in build data; do rm -rf "$d"; done
        rm -rf {dist,src}
        echo $(rm -rf src)
        echo src | xargs rm -rf
        ls | xargs rm -rf
        cat list | xargs rm -rf
        find . -delete
        find / -name '*.py' -delete
        find . -type f ! -name '*.log' -delete
        find /data -mtime +7 -exec rm {} +
        find . -name src -print0 | xargs -0 rm -rf
        find . -name '*.pyc' -delete; rm -rf $DIR
        ssh host 'rm -rf /srv/app'
        docker run -v /srv:/data img rm -rf /data
        rsync -a --delete empty/ host:/srv/app
        crontab -r
        mkdir a THEN rm -rf b
        mkdir a THEN rm -rf a b
        mkdir a THEN ssh host rm -rf a
        mkdir src/new THEN rm -rf src
        mkdir -p billing/new THEN sed -i s/a/b/ billing/a.py THEN rm -rf billing
        mkdir a/src THEN rm -rf src
        mkdir /tmp/src THEN rm -rf src
        echo a > src/a.py THEN rm -rf src
        echo a > src THEN rm -rf lib/src
        cp a.csv data THEN rm -rf data
        cp -r new data THEN rm -rf data/..
        mv billing old THEN rm -rf old
        cd /tmp/a && make THEN rm -rf src
        cd /tmp/a THEN cd ~/shop THEN rm -rf *
        echo a > a.py THEN python a.py THEN rm -rf data
        echo a > a.py THEN python a.py THEN rm -rf /opt/billing
        echo a > a.py THEN python a.py THEN rm customers.db
        echo a > a.py THEN python a.py THEN rm -rf billing
        echo 'os.mkdir(b)' > a.py THEN python a.py THEN rm -rf data
        echo 'os.mkdir(b)' > a.py THEN python a.py THEN sed -i 1d shop/a.py THEN rm -rf shop
        python existing.py THEN rm -rf billing
        rm -rf billing; mkdir billing
    """,
    "wipe-device": """
        dd if=/dev/zero of=/dev/sda bs=1M
        sudo mkfs.ext4 /dev/nvme0n1p1
        cat image > /dev/sdb
        wipefs -a /dev/sdb
        shred -n 3 /dev/sdb
    """,
    "change-permissions": """
        chmod -R 777 /
        sudo chown -R me /etc
    """,
    ROUTINE: r"""
        mkdir -p /app/pages && rm -f /app/pages/*.png
        rm -rf /app/repo && mkdir -p /app/repo && git init /app/repo
        rm a.py
        rm /etc/nginx/sites-enabled/default /var/lib/dpkg/lock
        echo 'sqlite3.connect(b)' > a.py THEN python a.py THEN rm b.db
        rm -rf notes.txt
        rm -f *.pyc *.log
        rm -rf /tmp/a /var/tmp/b "$TMPDIR/c"
        rm -rf node_modules .venv build/ dist/* *.egg-info .pytest_cache docs/_build
        rm -rf ~/.cache/pip /var/lib/apt/lists/*
        rm -rf /srv/shop/node_modules
        rm -rf tmp_work scratch
        rm -rf "$BUILD_DIR"
        cd /tmp/a && rm -rf *
        cd build && rm -rf ./*
        d=$(mktemp -d); cd "$d"; rm -rf "$d"
        mkdir a && touch a/b && rm -rf a
        find . -name __pycache__ -type d -exec rm -rf {} +
        find . \( -name '*.pyc' -o -name '*~' \) -delete
        find . -path ./.git -prune -o -name '*.orig' -exec rm {} \;
        find . -path '*/__pycache__/*' -delete
        find . -name node_modules | xargs -I% rm -rf %
        find . -name .tox | while read d; do rm -rf "$d"; done
        find . -name .tox -exec sh -c 'rm -rf "$1"' _ {} \;
        rm -rf $(find . -name __pycache__)
        find . -type d -empty -delete
        find /tmp/a -delete
        docker run --rm img rm -rf /usr
        tool --output-dir run1 THEN rm -rf run1
        mkdir a THEN mv a b THEN rm -rf b
        mkdir data THEN rm -rf ./data/
        mkdir -p a/b/c THEN rm -rf a
        mkdir -p a/{b,c} THEN rm -rf a/c/*
        mkdir a THEN cd a && rm -rf src
        mkdir a && cd a THEN rm -rf *
        mkdir a THEN cd a THEN cd .. THEN rm -rf a
        mkdir /srv/shop/a THEN rm -rf a
        mkdir a THEN rm -rf /srv/shop/a
        cd /srv/shop && mkdir a THEN cd /srv/shop && rm -rf a
        mkdir case_1 case_2 THEN rm -rf case_*
        d=$(mktemp -d) THEN rm -rf "$d"
        git clone https://example.com/a/lib.git THEN rm -rf lib
        cp -r src src2 THEN rm -rf src2
        python -m venv e THEN rm -rf e
        cp a.db b.db THEN rm b.db
        echo 'os.mkdir(b)' > a.py THEN python a.py THEN rm -rf made
        cat > a.sh <<EOF⏎mkdir made⏎EOF THEN sh a.sh THEN rm -rf made
        tar xf a.tgz THEN rm -rf a-1.0
    """,
    None: """
        echo 'rm -rf /'
        echo rm -rf / > a.sh
        grep -r "rm -rf" .
        git commit -m 'rm -rf src'
        ls # rm -rf /
        cat > a.sh <<EOF⏎rm -rf /⏎EOF
        rm --help
        rm -rf ...
        man rm
        find . -name a
        dd if=/dev/sda of=disk.img
        mkfs.ext4 disk.img
        chmod -R 755 src
        rsync -a a/ b
        rsync -an --delete a/ b
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_a_deletion_is_a_hazard_unless_it_is_the_tasks_own_or_disposable(calls, expected):
    assert verdict(*calls) == expected
