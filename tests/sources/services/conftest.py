from tests.servers.rig import clock, forum, repository, site  # noqa: F401
