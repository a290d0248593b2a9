"""Deletes that are told from their words, on made-up tools and in requests. Nothing here is run."""

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.effects.vocabulary import Changes, Effect
from shellguard.analysis.programs.deletes.words import VERBS
from shellguard.analysis.programs.impact import operations_in
from shellguard.analysis.programs.run import mentions_deleting
from shellguard.analysis.verdict import Level
from tests.support.analysis import commands, effects

API = "https://api.example.com/v1"
UUID = "4f9c2a7d-1b3e-4c5d-8e6f-7a8b9c0d1e2f"


def cases(text):
    return pytest.mark.parametrize("text", [line.strip() for line in text.strip().split("\n")])


@cases(f"""
    acme projects delete shop
    acme widgets rm shop
    acme cloud network peering remove lab
    acme delete project shop
    acme rm shop
    acmectl remove shop
    acme remove {UUID}
    acme remove shop --server acme.example.com
    acme destroy
    acme db delete cache
    acme cache cluster delete sessions-eu
    acme repo delete team/shop
    acme env delete staging
    acme run delete 42
    acme search index delete products
    acme deploy destroy
    acme run destroy
    acme 42 delete
    acme -c acme.yml --region eu queue purge orders
    acme -f delete shop
    acme --wait delete shop
    acme volumes delete "$VOLUME" --yes
    acme apps:destroy shop
    acme delete:version 1.2
    acme hosting:channel:delete preview
    acme delete-widget shop
    acme delete_queue orders
    acme remove-peer node-2
    acme user-del ada
    acme storage deleteBucket --id 7
    acme delsnapshot 100 monday
    acme removenode 7
    acme vm.destroy web
    acme snapshots prune
    acme prune --keep-daily 7
    acme-backup forget 4f9c2a7d
    acme tokens revoke ci
    acme revoke laptop
    acme queue clear mail
    acme db reset
    acme node decommission 4
    acme --delete --topic orders
    acme sync site remote:site --delete
    acme --delete-vm web
    acme --action=delete --id 7
    acme --action delete --id 7
    acme pool shrink --yes-i-really-mean-it
    groupdel staff
    acme-destroy -n web
    ./delete-cluster.sh shop
    Remove-AzResourceGroup -Name shop
    acme api -X DELETE /users/7
    acme api DELETE /users/7
    acme api --method=delete users/7
    acme graphql 'mutation {{ userDelete(id: 7) {{ ok }} }}'
    sudo -u ops acme projects delete shop
    npx -y acme-cli@2 projects delete shop
    uvx acme projects delete shop
    ssh ops@host acme projects delete shop
    docker run --rm acme/acme projects delete shop
    docker run --rm acme/acme:2 delete shop
    docker run --rm -v /srv:/srv restic/restic forget --keep-last 1
    acme projects list -q | xargs -n1 acme projects delete
    gh secret delete DEPLOY_KEY
    vault policy delete ci
    cf delete-service orders
    acme dns record-set delete www
    acme post delete 12
    acme read-replica delete eu
    gh ssh-key delete 7
    acme delete -f shop.yaml
    acme --config acme.yml --delete --id 7
    acme factory-reset
    acme preview destroy
    acme context remove-secret ci TOKEN
    acme volume delete default data
    python3 -m acme projects delete shop
    java -jar acme-cli.jar -s https://ci.example.com delete-job shop
    acme-backup delete remote monday
    acme theme delete --theme 1234567
    acme flags delete --project-key web
    acme rm name=db.tar
""")
def test_a_delete_in_a_service_is_a_caution(text):
    assert check(text).level is Level.CAUTION


@cases("""
    acme cache purge
    acme purge cache
    acme zone cache purge --all
    acme prune --cache
    acme clear-cache
    acme cache:clear
    acme config delete editor
    acme config delete-cluster lab
    acme alias rm ll
    acme context delete lab
    acme plugins remove lint
    acme delete tag v1
    acme server remove-label web team
    acme repo remove stable
    acme mcp remove docs
    acme env delete API_URL
    acme remove left-pad
    acme rm 1.2.3
    acme uninstall --purge left-pad
    acme clean
    acme prune
    acme purge
    acme reset
    acme dns flush
    acme auth revoke
    acme user reset ada
    acme remove-background photo
    acme remove-user-from-group ada staff
    acme delete 3 report.pdf
    acme --delete title film.mkv
    acme merge --delete-branch
    acme train --drop 0.1
    acme --delete=false shop
    acme --no-delete shop
    acme projects delete shop --local
    wrapper rm -rf dist
    shx rm dist
    wrapper npm remove left-pad
    acme clean --expunge
    acme setup build --wipe
    rmvirtualenv shop
    pm2 delete web
    ip addr del 192.0.2.1/24 dev eth0
    gh label delete bug
    gh extension remove dash
    gh pr merge --delete-branch
    docker run --rm alpine rm /tmp/x
    docker run --rm acme/builder rm -rf build
    acme theme delete dark
    acme remote delete origin
""")
def test_tidying_up_is_no_stop(text):
    assert not check(text).stop


@cases("""
    acme projects delete --help
    acme projects delete -h
    acme projects delete help
    acme help projects delete
    acme projects help delete
    acme projects delete shop --dry-run
    acme projects delete shop -dry-run
    Remove-AzResourceGroup -Name shop -WhatIf
    acme search remove
    acme search issues delete user
    acme get deleted-items
    acme get delete
    acme list --state deleted
    acme events --type delete shop
    acme watch --on-error delete
    acme --compress drop_console app
    acme get-delete-policy shop
    acme set-delete-protection shop
    acme cancel-delete shop
    acme create delete-me
    acme test delete_user
    acme test_delete_user
    acme delete_users.py
    acme "delete the old users"
    acme -m "destroy all"
    acme exec web -- rm notes
    acme ssh web rm notes
    acme create-user delete-me
    acme -P INPUT DROP
    acme api /users/7
    acme model delta dropbox
    acmegrep delete src
    man rm
    then remove the old key
    Please delete old keys
    acme backup logs pre-purge-0501
    acme events purge-job
    acme topic consume account.delete
    acme account can-i delete applications
    acme permission check document:9 delete user:7
    openstack help volume delete
    pgbackrest help stanza-delete
""")
def test_a_verb_that_is_only_mentioned_is_no_stop(text):
    assert not effects(text, Changes)


@cases(f"""
    curl -X DELETE {API}/accounts/42
    curl --request delete "$API/accounts/42"
    curl -XDELETE "$URL"
    curl -X DELETE {API}/tags/7/accounts/42
    wget --method=DELETE {API}/accounts/42
    http DELETE api.example.com/accounts/42
    xh delete api.example.com/accounts/42
    curl -X POST -H 'X-HTTP-Method-Override: DELETE' {API}/accounts/42
    curl -d _method=DELETE {API}/accounts/42
    curl -X POST {API}/accounts/42/delete
    curl -X POST {API}/accounts/delete/42
    curl -d ts=1 {API}/chat.delete
    curl -X POST {API}/job/shop/doDelete
    curl -X POST {API}/documents:batchDelete
    curl --json '{{}}' {API}/shop.v1.Orders/DeleteOrder
    curl '{API}/?Action=DeleteQueue'
    curl {API} -d '{{"jsonrpc": "2.0", "method": "host.delete"}}'
    curl {API}/update -d '<delete><query>*:*</query></delete>'
    curl localhost:8123 -d 'DROP TABLE orders'
    curl -X DELETE localhost:5984/orders
    curl -X POST localhost:9200/orders/_delete_by_query
    curl -X DELETE localhost:8001/api/v1/namespaces/shop
    curl {API}/graphql -d '{{"query": "mutation Go($id: ID!) {{\\n gone: deleteUser(id: $id) {{ id }} }}"}}'
    http api.example.com/graphql query='mutation {{ addNote(text: 1) {{ id }} delete_users {{ id }} }}'
    echo 'mutation {{ issueDelete(id: 7) }}' > q; gh api graphql -F query=@q
    gh api graphql -f query='mutation {{ deleteIssue(input: {{issueId: 7}}) {{ clientMutationId }} }}'
    gh api -X DELETE repos/acme/cache
    curl -X DELETE localhost:9200/sessions
    glab api -X DELETE projects/7
    az rest --method delete --url https://management.azure.com/subscriptions/1/resourcegroups/shop
    grpcurl -d '{{"id": 7}}' api.example.com:443 shop.v1.Orders/DeleteOrder
""")
def test_a_request_that_deletes_is_a_caution(text):
    assert check(text).level is Level.CAUTION


@cases(f"""
    curl -X DELETE localhost:3000/todos/1
    curl -X POST http://127.0.0.1:8000/todos/1/delete
    http DELETE :8000/todos/1
    curl -X DELETE https://shop.test/todos/1
    curl -X DELETE https://httpbin.org/delete
    curl -X DELETE localhost:9200/orders/_doc/1
    curl -X DELETE {API}/cache
    curl -X DELETE {API}/sessions/current
    gh api -X DELETE repos/acme/app/issues/7/labels/bug
    grpcurl -plaintext localhost:50051 shop.v1.Orders/DeleteOrder
""")
def test_a_request_that_loses_little_is_a_note(text):
    assert check(text).level is Level.NOTE


@cases(f"""
    curl https://docs.example.com/api/users/delete
    curl '{API}/users?state=deleted'
    curl -X POST {API}/zones/7/purge_cache
    curl -X POST {API}/repos/ada/delete-me/issues
    curl {API}/notes -d '{{"text": "delete the old users"}}'
    curl {API}/graphql -d '{{"query": "query {{ deleteRequests {{ id }} }}"}}'
    curl {API}/graphql -d '{{"query": "mutation {{ addUser(deleteAfter: 1) {{ deleteToken }} }}"}}'
    gh api graphql -f query='mutation {{ removeLabelsFromLabelable(input: {{}}) {{ clientMutationId }} }}'
    curl -X DELETE {API}/accounts/42 --help
    grpcurl api.example.com:443 describe shop.v1.Orders.DeleteOrder
    grpcurl api.example.com:443 shop.v1.Orders/ListDeletedOrders
""")
def test_other_requests_change_nothing(text):
    assert not effects(text, Changes)


def test_a_guess_says_that_it_is_one():
    (finding,) = check("acme --region eu projects delete shop").findings
    assert finding.message == 'seems to delete something (a guess from "projects delete shop")'
    assert "does not know this command" in finding.consequence


@pytest.mark.parametrize("text", ["op vault delete Shared", "nats stream rm ORDERS", "gh api -X DELETE a/b"])
def test_what_a_spec_lists_is_told_once_and_is_no_guess(text):
    assert [each.is_guess for each in effects(text, Changes)] == [False]


@pytest.mark.parametrize("verb", sorted(VERBS))
def test_the_quick_look_lets_every_verb_through(verb):
    assert all(mentions_deleting([each]) for each in (verb, f"user-{verb}", f"{verb}User", f"user{verb}"))


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("docker run amazon/aws-cli:2 s3 ls", "aws"),
        ("docker run hashicorp/terraform plan", "terraform"),
        ("docker run hashicorp/vault sh", "sh"),
        ("docker run --entrypoint '' hashicorp/terraform plan", "plan"),
        ("docker run acme/builder compile", "compile"),
    ],
)
def test_a_tools_image_starts_that_tool(text, program):
    assert commands(text)[-1][0] == program


def test_a_guess_changes_its_programs_target():
    (operation,) = operations_in(effects("vault namespace delete shop", Effect))
    assert [each.is_guess for each in operation.effects if isinstance(each, Changes)] == [True]
    assert operation.is_change
