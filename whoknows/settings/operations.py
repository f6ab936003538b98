"""Publishing, clean-up and where work runs."""

from pydantic import Field

from whoknows.settings.section import Section


class OperationsSettings(Section):
    """Publishing, clean-up and where work runs."""

    most_shrinkage: float = Field(
        0.2,
        ge=0,
        le=1,
        description="A model is held back if its history lost more than this share of the "
        "published model's questions or answers.",
    )
    spare_days: float = Field(
        7, ge=0, description="Artifacts that no model or latest run uses go after this many days."
    )
    spare_gb: float = Field(
        2, ge=0, description="Past this size such artifacts go sooner, the oldest first."
    )
    processes: int = Field(
        2, ge=1, le=256, description="Experiments that `study` runs at once under a Prefect server."
    )
    dask: str | None = Field(
        None,
        pattern=r"^(local|(tcp|tls)://\S+)$",
        description="Send stages to a Dask cluster that shares the workspace: its scheduler's "
        "address, or `local` to start one. Needs the `dask` extra.",
    )
