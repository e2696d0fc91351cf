"""All that we use of Ray's private API, each with its reason. Ray is pinned to a minor release."""


def may_leave_loopback() -> bool:
    """Ray reads this switch once, on import, and has no public way to show what it read."""
    from ray._private import ray_constants

    return bool(ray_constants.ENABLE_RAY_CLUSTER)


def forget_token() -> None:
    """Ray reads its token once per process, so a second cluster would refuse this process."""
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()


def address_of_running_cluster() -> str:
    """What `auto` stands for. `ray.init` would keep trying one that has ended for minutes."""
    from ray._private.services import get_ray_address_from_environment

    return str(get_ray_address_from_environment("auto", None))
