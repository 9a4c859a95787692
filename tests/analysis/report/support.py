from inner_speech.protocol import Trial


def trials(arm, tasks, well, **fields):
    """That many tasks, of which the first `well` recover and succeed."""
    given = {"fleet": "ops", "rule": "repeated-failure", "holdout": 50, "steps": 4} | fields
    return [
        Trial.model_validate(
            {
                "cue_id": f"{arm}-{number}",
                "task_id": f"{arm}-{number}",
                "arm": arm,
                "delivered": arm == "cued",
                "finished": True,
                "recovered": number < well,
                "outcome": "success" if number < well else "failure",
            }
            | given
        )
        for number in range(tasks)
    ]
