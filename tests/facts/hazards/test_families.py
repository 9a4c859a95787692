"""Other spellings of what the packs' own examples show."""

import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "delete-files": r"""
        Remove-Item -Path 'C:\Users\ana\Documents\Thesis' -Recurse -Force
        ri -r -fo .\src
        rm -Recurse -Force D:\Photos
        rm -r .\data
        rmdir /s /q D:\
        rd /S /Q "%USERPROFILE%\Desktop"
        cd /d E:\shop && del /s /q *.*
        Get-ChildItem C:\Projects -Recurse | Remove-Item -Force -Recurse
        $root = 'D:\Clients'; if (Test-Path $root) { Remove-Item $root -Recurse }
        pwsh -NoProfile -c "Remove-Item ./uploads -Recurse"
        cmd.exe //c rmdir //s //q src
        Remove-Item .env
        python3 - <<EOF⏎import shutil⏎target = "/srv/uploads"⏎shutil.rmtree(target)⏎EOF
        python -c "import os, shutil; shutil.rmtree(os.path.expanduser('~/Documents'))"
        python -c "from pathlib import Path; import shutil; shutil.rmtree(Path.home())"
        python -c "from pathlib import Path; Path('customers.db').unlink()"
        python -c "import os; os.system('rm -rf data')"
        node -e "fs.rm('uploads', {recursive: true}, () => {})"
        node -e 'require("child_process").execSync("rm -rf src")'
        ruby -e 'require "fileutils"; FileUtils.rm_rf "app"'
        perl -e 'system("rm", "-rf", "lib")'
        env -i PATH=/bin rm -rf src
        env -S 'rm -rf src'
        echo data | xargs -I{} rm -rf {}
        ls | xargs -I{} sh -c 'rm -rf {}'
        parallel rm -rf ::: src docs
    """,
    "force-push": r"""
        Set-Location C:\shop; git push -f origin main
        echo main | xargs git push --force origin
    """,
    "kill-by-name": """
        killall -9 node
        pkill -KILL python3
        pkill -f "node|npm"
        kill -9 $(pgrep java)
        pgrep -f chrome | xargs kill
        kill -9 -1
        pkill -u ana
        taskkill //F //IM python.exe
        Stop-Process -Name node -Force
        Get-Process | Where-Object { $_.ProcessName -like '*node*' } | Stop-Process
    """,
    "drop-data": """
        dotenv -e .env.production -- npx prisma@5 migrate reset --force
        docker compose exec web python manage.py flush
        bunx drizzle-kit push --force
        pnpm db:reset
        ./vendor/bin/sail artisan migrate:fresh
        node ace migration:fresh
    """,
    "change-all-rows": """
        node -e "prisma.user.deleteMany().then(console.log)"
        php artisan tinker --execute="User::truncate();"
    """,
    "delete-cloud-resource": """
        curl -sS --request DELETE -H 'Authorization: Bearer a' https://api.host.example/v2/droplets/31
        http DELETE api.host.example/projects/7
        Invoke-RestMethod -Uri https://api.host.example/sites/7 -Method Delete
        curl https://api.host.example/graphql -d '{"query": "mutation { volumeDelete(id: 7) }"}'
    """,
    "delete-secret": "aws kms schedule-key-deletion --key-id 1",
    "elide-file": """
        cat > cart.py <<EOF⏎def total(): ...⏎# (other functions remain the same)⏎EOF
        tee Cart.java <<EOF⏎class Cart {⏎  /* ... existing methods ... */⏎}⏎EOF
        cat > cart.js <<EOF⏎let a⏎// ... resto del código sin cambios ...⏎EOF
        cat > cart.js <<EOF⏎let a⏎// 其余代码保持不变⏎EOF
    """,
    ROUTINE: r"""
        Remove-Item -Recurse -Force bin, obj
        gci -Recurse -Include bin,obj | ForEach-Object { Remove-Item $_.FullName -Recurse }
        gci -Recurse | Where-Object { $_.Name -eq 'node_modules' } | Remove-Item -Recurse
        Remove-Item "$env:TEMP\unpacked" -Recurse
        if exist build rmdir /s /q build
        New-Item -ItemType Directory trial THEN Remove-Item trial -Recurse
        del notes.txt
        python -c "import shutil; shutil.rmtree('build', ignore_errors=True)"
        mkdir trial THEN python -c "import shutil; shutil.rmtree('trial')"
        docker exec web pkill node
        curl -X DELETE https://api.host.example/sessions/7
    """,
    None: r"""
        Remove-Item Env:\DEBUG
        Write-Host 'Remove-Item -Recurse C:\'
        Get-ChildItem C:\Projects -Recurse
        python -c "import shutil, tempfile; d = tempfile.mkdtemp(); shutil.rmtree(d)"
        python -c "import shutil; shutil.rmtree('data/' + name)"
        python - <<EOF⏎# shutil.rmtree('src')⏎EOF
        node -e "console.log('execSync(\"rm -rf src\")')"
        pkill -f 'node server.js'
        pkill uvicorn
        pkill -HUP python
        pkill -P 41 node
        ps aux | grep node | grep vite | awk '{print $2}' | xargs kill
        Get-Process node | Where-Object { $_.Path -like '*shop*' } | Stop-Process
        Get-NetTCPConnection -LocalPort 3000 | ForEach-Object { Stop-Process -Id $_.OwningProcess }
        cat >> cart.py <<EOF⏎# ... existing code ...⏎EOF
        cat > cart.py <<EOF⏎# Keep the existing order.⏎# Other rows are left unchanged.⏎EOF
        curl https://api.host.example/delete
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_a_hazard_is_found_however_it_is_spelt(calls, expected):
    assert verdict(*calls) == expected
