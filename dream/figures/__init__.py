"""Checks figures, dates and quotations by computing. docs/figures.md has the method.

    units, quantities, dates -> source, claim -> matching, arithmetic, rows, quotations -> stage

Every threshold here was chosen by judgement, on training rows.
"""
