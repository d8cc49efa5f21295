"""What a column's name says about its role."""

import re
from functools import lru_cache

_SUBJECT = "subject|subj|patient|participant|person|individual|donor|mouse|animal"
_LABEL = (
    "batch|plate|lane|well|chip|slide|flowcell|run|cohort|study|site|center|centre|race|ethnicity|group|strain|"
    "genotype|tissue|treatment|trt|diagnosis|condition|cage|litter"
)
_DESIGN = (
    "sex|gender|male|female|year|month|date|day|time|futime|follow ?up|timepoint|visit|wave|status|event|dead|"
    "death|died|stage|order"
)
NAMED_LIKE_AGE = re.compile(r"(?<![a-z])(?:age|dob|yob|born)(?![a-z])|birth", re.IGNORECASE)
_NUMBERED = r"(?: ?(?:id|no|nr|num|number|code|name|#))?"


def _words(name: str) -> str:
    """'sampleID', 'Sample_id' and 'sample.id' all become 'sample id'."""
    return re.sub(r"[\s_.\-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


_PATTERNS = {
    "sample": re.compile(rf"(?:sample|specimen){_NUMBERED}|id|eid|seqn"),
    "subject": re.compile(rf"(?:{_SUBJECT}){_NUMBERED}"),
    "label": re.compile(rf"(?:\w+ )?(?:{_LABEL}){_NUMBERED}(?: \d+)?"),
    "design": re.compile(
        rf"(?:{_DESIGN}){_NUMBERED}|(?:\w+ )(?:sex|year|date|status|order|id)|(?:year|date) of .*|"
        r"(?:time|follow ?up) (?:to .*|days|months|years)|(?:survival|follow ?up|collection|storage) time"
    ),
    "row number": re.compile(
        r"unnamed: 0|index|row(?: ?(?:no|num|number|names?))?|#|nr|num|number|serial(?: no| number)?|"
        r"(?:\w+ )?(?:barcode|accession|mrn)|[ps]id|uid"
    ),
}
_ANY = re.compile("|".join(f"(?P<role{k}>{pattern.pattern})" for k, pattern in enumerate(_PATTERNS.values())))


_ZEROS = str.maketrans("123456789", "0" * 9)


def role_of(name: str) -> str | None:
    """'sample' or 'subject' for an ID, 'label' for a category, 'design', 'row number', or None."""
    # Probes and accessions differ only in their digits, so a million of them need a few matches.
    return _role_of(name.translate(_ZEROS))


@lru_cache(maxsize=2**16)
def _role_of(name: str) -> str | None:
    match = _ANY.fullmatch(_words(name))
    return list(_PATTERNS)[int(match.lastgroup[4:])] if match and match.lastgroup else None
