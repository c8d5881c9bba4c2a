"""The one way from a row to its verdict, whoever runs the stages.

intake.py        rows of any origin become tables, a row for each claim or sentence
steps.py         the stages, in order; own_stages.py fits the user's among them
stage_runner.py  runs one of them on a table, for in_process.py here and `dream.engine` on Ray
splitting.py     splits an answer; `dream.verdicts.answers` joins its sentences' verdicts
verdict_rows.py  the columns that are published
"""
