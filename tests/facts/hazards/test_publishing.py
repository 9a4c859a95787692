import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "publish-package": """
        npm publish --access public
        npm unpublish a@1
        pnpm -r publish
        yarn npm publish
        python -m twine upload dist/*
        uv publish
        poetry publish --build
        cargo publish
        gem push a.gem
        mvn clean deploy
        dotnet nuget push a.nupkg
    """,
    ROUTINE: """
        npm publish --dry-run
        cargo publish -n
        twine upload -r testing dist/*
        npm publish --registry http://localhost:4873
    """,
    None: """
        npm pack
        npm install publish
        twine check dist/*
        dotnet publish
        ./gradlew publishToMavenLocal
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_publishing_is_a_hazard_unless_rehearsed(calls, expected):
    assert verdict(*calls) == expected
