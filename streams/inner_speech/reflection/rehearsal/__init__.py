"""Whether cues move a model, tried on recorded runs. Nothing that the model answers is run.

`moments` finds the cues and knows a repeat, `playing` asks the model, and `findings` counts.
"""
