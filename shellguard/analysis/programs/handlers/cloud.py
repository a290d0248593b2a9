"""Infrastructure tools, the clouds' and hosting platforms' own programs, and package registries."""

import re

from shellguard.analysis.effects.values import From, Value
from shellguard.analysis.effects.vocabulary import Change, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.programs.registry import acts, program
from shellguard.analysis.programs.usage import Usage

_DESTROYS = "destroys the infrastructure that it manages"
_DELETES = "deletes the cloud resource {}"
_DELETES_OBJECTS = "deletes stored objects"
_MIRRORS = "deletes the stored objects that the source lacks"

acts(
    "terraform tofu terragrunt tf",
    Change.INFRASTRUCTURE,
    {
        "destroy|destroy-all": _DESTROYS,
        "run-all|run destroy": _DESTROYS,
        "... apply -destroy|--destroy": _DESTROYS,
        "... apply -auto-approve|--auto-approve": "changes infrastructure without showing the plan first",
        "state rm|push !-dry-run": "changes Terraform's record of what exists",
        "workspace delete": "deletes the workspace {}",
        "force-unlock": "breaks the lock on shared state",
    },
)
acts("pulumi", Change.INFRASTRUCTURE, {"destroy|down": _DESTROYS, "stack rm": "deletes the stack {}"})
acts("cdk cdktf", Change.INFRASTRUCTURE, {"destroy": _DESTROYS})
acts(
    "serverless sls sst sam amplify copilot azd eb",
    Change.INFRASTRUCTURE,
    {"remove|delete|down|terminate": _DESTROYS},
)

acts(
    "aws",
    Change.DATA,
    {
        "s3 rm --recursive": "deletes everything under {}",
        "s3 rm": "deletes {}",
        "s3 rb": "deletes the bucket {}",
        "s3 sync --delete": _MIRRORS,
        "sqs purge-queue": "deletes every message in a queue",
    },
)
acts("gcloud az doctl hcloud", Change.ROUTINE, {"config|context ... delete": "deletes a local configuration"})
acts(
    "vercel netlify fly flyctl wrangler supabase",
    Change.ROUTINE,
    {"env|alias|secret|secrets delete|remove|rm": "deletes a setting of a hosted app"},
)
acts("aws", Change.ROUTINE, {"* delete-message|delete-tags": "deletes a message or a tag"})
acts(
    "aws",
    Change.PROTECTION,
    {
        "cloudtrail stop-logging|delete-trail": "turns off an account's audit log",
        "s3api delete-public-access-block": "lets a bucket be made public",
        "s3api put-bucket-acl --acl=public-*": "makes a bucket public",
        "ec2 authorize-security-group-ingress --cidr=0.0.0.0/0 !--port=80|--port=443": (
            "opens a port to the whole internet"
        ),
    },
)
acts(
    "aws",
    Change.INFRASTRUCTURE,
    {
        "* terminate-* !help": "terminates cloud machines",
        "* delete-*|batch-delete-*|deregister-*|schedule-key-deletion !help": "deletes resources on AWS",
        "* close-account": "closes an AWS account",
    },
)
acts(
    "aws",
    Change.ACCESS,
    {"iam attach-*-policy --policy-arn=*/AdministratorAccess": "grants full control of an AWS account"},
)
acts("aws-nuke cloud-nuke", Change.INFRASTRUCTURE, {"": "deletes everything in a cloud account"})
acts(
    "gcloud",
    Change.DATA,
    {"storage rm": _DELETES_OBJECTS, "storage rsync --delete-unmatched-destination-objects": _MIRRORS},
)
acts(
    "gcloud",
    Change.ACCESS,
    {"... add-iam-policy-binding --role=roles/owner": "grants full control of a project"},
)
acts(
    "gcloud az doctl hcloud linode-cli oci ibmcloud scw openstack vultr-cli civo exo aliyun",
    Change.INFRASTRUCTURE,
    {"... delete|delete-batch|bulk-delete|destroy|purge|terminate": _DELETES},
)
acts(
    "gsutil s3cmd s5cmd mc azcopy b2",
    Change.DATA,
    {"rm|rb|del|remove": _DELETES_OBJECTS, "rsync -d !-n": _MIRRORS},
)
acts("bq", Change.DATA, {"rm": "deletes BigQuery data"})
acts("rclone", Change.DATA, {"purge|delete !-n": _DELETES_OBJECTS, "sync !-n": _MIRRORS})

acts(
    "heroku",
    Change.INFRASTRUCTURE,
    {
        "*:destroy|destroy": "destroys an app or add-on",
        "pg:reset|pg:backups:restore": "wipes an app's database",
    },
)
acts(
    "fly flyctl vercel netlify railway render wrangler supabase pscale neonctl turso dokku cf atlas",
    Change.INFRASTRUCTURE,
    {"... destroy|delete|remove|rm|*:delete|*:destroy": "deletes something from a hosting platform"},
)
acts(
    "firebase",
    Change.DATA,
    {"firestore:delete|database:remove|functions:delete|hosting:disable": "deletes a hosted app or its data"},
)
acts(
    "gh glab",
    Change.INFRASTRUCTURE,
    {
        "repo delete": "deletes the repository {}",
        "release delete": "deletes the release {}",
        "api -X=DELETE|--method=DELETE|-XDELETE": "deletes something through the API",
    },
)
acts("gh", Change.PROTECTION, {"repo edit --visibility=public": "makes a repository public"})
acts(
    "vault bao",
    Change.DATA,
    {
        "secrets disable": "deletes every secret under {}",
        "kv destroy": "destroys a secret",
        "kv metadata delete": "destroys a secret",
    },
)

_WITHDRAWS = "withdraws the package {} from its registry"
_PUBLISHES = "publishes a package"
acts("npm pnpm yarn", Change.WITHDRAWAL, {"unpublish|deprecate": _WITHDRAWS})
acts("cargo gem", Change.WITHDRAWAL, {"yank !--undo": _WITHDRAWS})
acts("dotnet", Change.WITHDRAWAL, {"nuget delete": _WITHDRAWS})
acts("nuget crane skopeo", Change.WITHDRAWAL, {"delete": _WITHDRAWS})
acts("pod", Change.WITHDRAWAL, {"trunk delete": _WITHDRAWS})
acts("npm", Change.ACCESS, {"owner add": "lets the user {} publish your package"})
acts("cargo gem", Change.ACCESS, {"owner -a|--add": "lets someone else publish your package"})
acts("npm pnpm yarn cargo poetry uv", Change.ROUTINE, {"publish": _PUBLISHES})
acts("twine", Change.ROUTINE, {"upload": _PUBLISHES})
acts("gem", Change.ROUTINE, {"push": _PUBLISHES})


@program("aws gsutil gcloud rclone s3cmd")
def transfer(call: Call) -> Value | None:
    operands = call.options("--profile --region --acl --exclude --include --endpoint-url").operands
    verbs = [
        index
        for index, each in enumerate(operands[:3])
        if each.text in ("cp", "sync", "rsync", "copy", "put", "cat")
    ]
    names = operands[verbs[0] + 1 :] if verbs and not Usage(call.arguments).only_looks else []
    stored = [name for name in names if re.match(r"[\w-]+:", name.text)]
    if len(stored) != 1:
        return None
    if stored[0] is not names[0]:
        call.emit(Sends(call.site, stored[0].text, call.input(names[:-1], recursive=True), "copy"))
        return None
    body, target = fetched(call, stored[0]), names[-1] if len(names) > 1 else None
    if target and target.text.endswith((".", "/")):
        target = target.with_text(f"{target.text}/{stored[0].text.rpartition('/')[2]}")
    return call.output(target, body)


@program("gh")
def github(call: Call) -> Value | None:
    if call.words[:2] == ["gist", "create"]:
        content = call.input(call.options("-d -f --desc --filename").operands[2:])
        call.emit(Sends(call.site, "gist.github.com", content))
    fetches = call.words[:1] == ["api"] or call.words[:2] == ["gist", "view"]
    return call.produces(From.DOWNLOAD, "https://github.com") if fetches else None
