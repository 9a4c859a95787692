"""The producers that use a model: the monologue, the isolated observer, and advice (§11, §13).

`tasks`, `agents` and `notes` remember, `models` has what a model is asked and may answer, and
`producers` joins them. `kafka` runs all that on Kafka, and `local` in an agent's own process.
"""
