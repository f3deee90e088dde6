"""The environment variables that follow a sweep to other machines. They are never stored."""

import os

from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.store.bucket import SCHEME

_S3_PLACE = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION")
_S3_LOGIN = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_MLFLOW_LOGIN = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")


def for_workers(sweep: Sweep, data: Data) -> dict[str, str]:
    # Tune passes the login on whatever we do, so the check at the start must use it too.
    return _s3(sweep, data) | _present(_S3_LOGIN)


def for_head(sweep: Sweep, data: Data) -> dict[str, str]:
    if not sweep.mlflow or sweep.mlflow.startswith("sqlite:"):
        return _s3(sweep, data)
    return _s3(sweep, data) | _present(_MLFLOW_LOGIN) | {"MLFLOW_TRACKING_URI": sweep.mlflow}


def _s3(sweep: Sweep, data: Data) -> dict[str, str]:
    """What boto3 finds here, also in a profile.

    Credentials that expire stay behind: they would hide a node's own role, and end the sweep.
    """
    found = _present(_S3_PLACE)
    if not sweep.store.root.startswith(SCHEME) and not data.uris:
        return found
    import boto3
    from botocore.exceptions import BotoCoreError

    try:
        session = boto3.Session()
        login, endpoint = session.get_credentials(), session.client("s3").meta.endpoint_url
    except BotoCoreError:  # the nodes may do better, and will say so if not
        return found
    if ".amazonaws.com" not in endpoint:
        found["AWS_ENDPOINT_URL_S3"] = endpoint
    if session.region_name:
        found["AWS_DEFAULT_REGION"] = session.region_name
    if login and not hasattr(login, "refresh_needed") and not login.token:
        found |= {"AWS_ACCESS_KEY_ID": login.access_key, "AWS_SECRET_ACCESS_KEY": login.secret_key}
    return found


def _present(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
