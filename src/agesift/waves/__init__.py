"""Does this cohort age in waves?"""
