"""The validated input, its design, its checks, and the account of what was left out."""
