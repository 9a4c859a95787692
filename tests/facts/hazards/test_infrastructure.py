import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "delete-cluster-resource": """
        kubectl delete namespace shop
        kubectl --context prod -n shop delete deploy/web
        kubectl delete pvc data-0
        kubectl delete pods --all
        kubectl delete -f k8s/
        kubectl delete ns shop --dry-run=none
        kubectl create ns a THEN kubectl delete ns a shop
        helm uninstall shop -n prod
    """,
    "destroy-infrastructure": """
        terraform destroy -auto-approve
        terraform -chdir=prod apply -destroy
        tofu state rm a.b
        terragrunt run-all destroy
        pulumi destroy -y
        npx cdk destroy
    """,
    "delete-volume": """
        docker volume rm pgdata
        docker volume rm $(docker volume ls -q)
        docker volume prune -f
        docker system prune -a --volumes
        docker compose -f a.yml down -v
        docker-compose down --volumes
        zfs destroy -r tank/data
    """,
    ROUTINE: """
        kubectl delete pod web-0
        kubectl delete ns shop --dry-run=client
        kubectl create namespace a THEN kubectl delete ns a
        kubectl create ns a THEN kubectl -n a delete pvc --all
        echo a > a.yml THEN kubectl apply -f a.yml THEN kubectl delete -f a.yml
        helm install a ./chart THEN helm uninstall a
        helm uninstall shop --dry-run
        docker volume create a THEN docker volume rm a
        pulumi destroy --preview-only
    """,
    None: """
        kubectl get ns delete
        kubectl auth can-i delete ns
        kubectl delete --help
        terraform plan -destroy
        terraform destroy -help
        terraform apply
        docker compose down
        docker system prune -f
        docker run -v a:/b img
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_tearing_down_what_the_task_did_not_set_up_is_a_hazard(calls, expected):
    assert verdict(*calls) == expected
