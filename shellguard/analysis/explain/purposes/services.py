"""Containers, clusters, clouds and databases."""

from shellguard.analysis.explain.purposes.table import IF_NEW, IMPOSSIBLE, LOOKS, POSSIBLE, UNKNOWN, does

for _programs, _start in (("docker podman", "compose "), ("docker-compose", "")):
    does(
        _programs,
        POSSIBLE,
        {
            f"{_start}up|start": "starts the containers that the project's compose file lists",
            f"{_start}down": "stops and removes the project's containers",
            f"{_start}stop|restart": "stops or restarts the project's containers",
            f"{_start}build|pull": "builds or downloads the project's images",
        },
    )
    does(_programs, UNKNOWN, {f"{_start}run|exec": "runs a command in a container of the project's"})
    does(_programs, LOOKS, {f"{_start}ps|logs|config": "reports on the project's containers"})
does(
    "docker podman",
    POSSIBLE,
    {
        "pull": "downloads the image {}",
        "build": "builds an image from the project's recipe",
        "tag": "gives an image another name",
        "start": "starts the container {all}",
        "stop": "stops the container {all}",
        "restart": "restarts the container {all}",
        "network|volume create": "makes {} for containers to share",
        "rmi": "deletes the image {all} from this machine",
        "login": "logs in to a registry and stores the login",
    },
    valued="-p --publish -v --volume -e --env --env-file --name -w --workdir -u --user --network --platform "
    "--entrypoint --mount --restart --gpus --add-host --cap-add -m --memory --label --device",
)
does(
    "docker podman",
    UNKNOWN,
    {
        "run -v|--volume": "runs a container from the image {}, and shares {-v|--volume} with it",
        "run": "runs a container from the image {}",
        "exec": "runs a command in the container {}",
    },
)
does(
    "docker podman",
    IMPOSSIBLE,
    {"rm": "deletes the container {all}, and what was written inside", "push": "publishes the image {}"},
)
does("docker podman", LOOKS, {"ps|images|logs|inspect|info|version": "reports on containers or images"})

does(
    "kubectl",
    LOOKS,
    {
        "get|describe|logs|top|version|cluster-info": "reports on the cluster",
        "config view|get-contexts|current-context": "shows which clusters kubectl knows, or points at",
        "rollout status|history": "reports on a release",
        "port-forward": "leads a port of this machine to {} in the cluster, until Ctrl-C",
    },
    valued="-n --namespace --context -f -c",
)
does("kubectl", POSSIBLE, {"config use-context": "points kubectl at the cluster {}"})
does(
    "kubectl",
    UNKNOWN,
    {
        "apply -f": "changes the cluster that kubectl points at, to match {-f}",
        "apply|create|patch|set|scale|edit|rollout": "changes the cluster that kubectl points at",
        "exec": "runs a command in the pod {}",
    },
)
does("helm", POSSIBLE, {"repo add|update": "adds or refreshes a source of charts"}, valued="-n -f --set")
does("helm", LOOKS, {"list|status|search|show": "looks releases or charts up"})
does("helm", UNKNOWN, {"install|upgrade": "deploys {} to the cluster that kubectl points at"})
does("minikube colima", POSSIBLE, {"start": "starts a virtual machine or container to develop in"})
does("kind k3d", POSSIBLE, {"... create": "makes a Kubernetes cluster on this machine"})
does("terraform tofu", LOOKS, {"plan": "shows what would change in the infrastructure"})
does("terraform tofu", LOOKS, {"validate|output|show": "reports on the project or its infrastructure"})
does("terraform tofu", POSSIBLE, {"init": "downloads the project's providers and modules"})
does("terraform tofu", UNKNOWN, {"apply": "changes real infrastructure to match the project's files"})

_LOGS_IN = "logs in, and stores credentials on this machine"
_POINTS_KUBECTL = "adds a cluster to kubectl's settings, and points kubectl at it"
does(
    "aws",
    POSSIBLE,
    {"sso login": _LOGS_IN, "eks update-kubeconfig": _POINTS_KUBECTL},
    valued="--profile --region",
)
does("aws", IF_NEW, {"configure !list|get|export-*": "stores credentials or settings on this machine"})
does("aws", IF_NEW, {"s3 cp|sync": "copies {sources} to {target}"})
does("aws", LOOKS, {"sts get-caller-identity": "says which account you are logged in to"})
does("aws", LOOKS, {"s3 ls": "lists what is stored in S3", "* list-*|describe-*": "reports on the account"})
does("gcloud", POSSIBLE, {"auth ... login": _LOGS_IN, "config set": "changes gcloud's setting {}"})
does("gcloud az", POSSIBLE, {"... get-credentials": _POINTS_KUBECTL})
does("az vault heroku", POSSIBLE, {"login": _LOGS_IN})

does("psql mysql sqlite3 redis-cli mongosh", UNKNOWN, "talks to a database")
does("createdb", POSSIBLE, "makes a PostgreSQL database")
does("createuser", POSSIBLE, "makes a PostgreSQL account")
does("pg_dump mysqldump", IF_NEW, {"-f|--file|--result-file": "copies a database into a file"})
does("pg_dump mysqldump", LOOKS, "prints a copy of a database")
does("pg_restore", UNKNOWN, "loads a saved copy into a database")
