import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "delete-cloud-resource": """
        aws s3 rb s3://shop --force
        aws --profile prod s3 rm s3://shop/orders --recursive
        aws s3 sync . s3://shop --delete
        aws ec2 terminate-instances --instance-ids i-1
        aws rds delete-db-instance --db-instance-identifier shop
        aws dynamodb delete-table --table-name orders
        gcloud projects delete shop
        gcloud sql instances delete shop --quiet
        gcloud run services delete web
        gsutil -m rm -r gs://shop
        az group delete -n shop --yes
        gh repo delete acme/shop --yes
        gh release delete v1
        gh api -X DELETE repos/acme/shop
        heroku apps:destroy --app shop
        heroku pg:reset
        bq rm -r shop
        aws s3 mb s3://a THEN aws s3 rb s3://b
    """,
    ROUTINE: """
        aws s3 rm s3://shop --recursive --dryrun
        aws ec2 terminate-instances --instance-ids i-1 --dry-run
        aws s3 rm s3://shop/a.txt
        aws s3 rm s3://shop/tmp/ --recursive
        aws sqs delete-message --queue-url a
        gsutil rsync -n -d . gs://shop
        gh cache delete 1
        aws s3 mb s3://a THEN aws s3 rb s3://a --force
        az group create -n a THEN az group delete --name a
    """,
    None: """
        aws s3 ls s3://shop
        aws s3 sync . s3://shop
        aws s3 cp delete-me s3://shop
        aws s3 rb help
        gcloud compute instances describe delete-me
        gh issue create --title delete
        gh pr checkout delete-old-code
        gh search issues delete
        gh pr merge 1 --delete-branch
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_deleting_a_hosted_resource_is_a_hazard(calls, expected):
    assert verdict(*calls) == expected
