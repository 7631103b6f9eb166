"""What the tables' less obvious headings mean, for readers who have only the page."""

_TERMS = {
    "downtime": {
        "As first cause": "The length of the outages that it opened. These add up to the total.",
        "Net of overlaps": "Less the time that an earlier event had the unit down. These add up.",
        "Availability": "The share of the time in service, less planned time, that was not down.",
        "MTBF": "Mean operating hours between failures, for one unit.",
        "MTTR": "Mean hours to restore.",
        "SAIDI": "Minutes without service for the average customer.",
        "SAIFI": "Interruptions of over five minutes for the average customer.",
        "CAIDI": "The mean length of such an interruption.",
        "MAIFI": "Interruptions of five minutes or less for the average customer.",
        "SAIDI, no major days": "Without the days that IEEE 1366 counts as major events.",
    },
    "critical": {
        "Adjusted p": "How often chance gives some unrelated component this much evidence.",
        "Same in rechecks": "How often the verdict holds when the failures are drawn again.",
        "Role": "A part fails; a gauge only shows or warns; an attribute is fixed for a unit.",
        "Lead": "The usual time from its turning abnormal to the failure.",
        "Hazard ratio": "How many times as often it fails as the reference, at the same age.",
        "Shape": "Over 1, the risk rises with age, as with wear. Under 1, the young fail most.",
        "B10 life": "The age by which a tenth have failed.",
        "Birnbaum": "How much the chance of system failure rises when the component fails.",
        "Criticality": "The share of the system's risk that is due to the component.",
        "RAW": "Risk achievement worth: how many times greater the risk is while it is failed.",
        "RRW": "Risk reduction worth: how many times smaller the risk would be if it never failed.",
        "MTBF": "Mean time between failures.",
        "MTTR": "Mean time to repair.",
    },
    "lives": {
        "Shape": "Over 1, the risk rises with age, as with wear. Under 1, the young fail most.",
        "B10 life": "The age by which a tenth have failed.",
        "Extra AIC": "How much worse than the best it fits. Under 2 is as good; over 6 is worse.",
    },
    "risk": {"Life left": "The median, and a range that holds eight times in ten."},
    "explain": {
        "Blame": "How likely it is to be the cause, going by invented incidents, if the cause was "
        "logged. It orders what to check.",
    },
    "metrics": {
        "depth": "The distance from the baseline to the worst value.",
        "rapidity": "The mean rate of recovery.",
        "robustness": "The share of performance that was left at the trough.",
        "preserved": "The share of normal performance that was delivered.",
        "recovery ratio": "The share of the way back from the worst value to the baseline.",
        "Zobel": "One less the loss triangle's share of the whole window.",
        "SAIDI": "Minutes without service for the average customer.",
    },
    "backtest": {"ratio": "The forecast's error over the last value's. Under 1, it did better."},
    "compare": {
        "Model": "MLRI is linear regression with interactions. ANN is a plain neural network, and "
        "RNN, LSTM and GRU are recurrent ones. Drift carries on the latest rate of change.",
        "PMSE": "Mean squared error on the rows that were predicted.",
        "MAPE": "Mean absolute error, in percent.",
        "Merit": "High for covariates that follow the change in performance, but not each other.",
    },
}


def explain(command: str, headings: list[str]) -> dict[str, str]:
    """The meanings of those headings that need one. A heading may end in its unit."""
    used = {heading.partition(" (")[0] for heading in headings}
    return {term: meaning for term, meaning in _TERMS.get(command, {}).items() if term in used}
