"""All that we use of Ray's private API, each with its reason. Ray is pinned to a minor release.

The measurements are of Ray 2.61.
"""


def may_leave_loopback() -> bool:
    """Ray reads this switch once, on import, and has no public way to show what it read.

    Asking it for this node's address would tell, but only by opening a socket to the outside.
    """
    from ray._private import ray_constants

    return bool(ray_constants.ENABLE_RAY_CLUSTER)


def forget_token() -> None:
    """Ray reads its token once per process, and each cluster that we start has a new one.

    Measured: without this, the second `ray.init` of a process fails with `InvalidAuthToken`.
    """
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()


def address_of_running_cluster() -> str:
    """What `auto` stands for, so that we can try it first.

    Measured: `ray.init("auto")` takes 14 minutes to give up on a cluster that has ended.
    """
    from ray._private.services import get_ray_address_from_environment

    return str(get_ray_address_from_environment("auto", None))
