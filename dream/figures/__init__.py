"""Checks figures, dates and quotations by computing. docs/figures.md has the method.

    reading    units, quantities, dates -> facts, records -> source, claim
    working    results <- arithmetic, changes, times
    checking   matching, rows, quotations -> stage

Every threshold here was chosen by judgement, on training rows.
"""
