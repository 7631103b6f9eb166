"""`kingpost compare`."""

from dataclasses import dataclass

from kingpost.cli.common.on_curves import CurveAnalysis
from kingpost.cli.common.options import option


@dataclass(kw_only=True)
class Compare(CurveAnalysis):
    """Test regression and neural networks on one curve, beside naive forecasts.

    Example: kingpost compare jobs.xlsx --performance jobs --time month
    """

    function = "compare_models"

    method: str = option("default, or published, which sees the test rows.", default="default")
    models: list[str] | None = option(
        "mlri, ann, rnn, lstm or gru. Repeatable; all unless given.", name="--model"
    )
    neurons: list[int] | None = option("A size to try. Repeatable; 1 to 15 unless given.")
    max_covariates: int = option("The largest subset to try.", default=12)
    repeats: int = option("Networks averaged in each result.", default=50)
    learning_rate: float = option("The paper tried 0.01, 0.001 and 0.0001.", default=0.01)
    memory: int = option("Rows that a recurrent network sees at once.", default=1)
    keep: list[str] | None = option("A covariate to use though it resembles performance.")
