"""What a column's name says about its role."""

import re
from functools import lru_cache

_SUBJECT = "subject|subj|patient|participant|person|individual|donor|mouse|animal"
_RELATED = "cage|litter|family|twin ?pair|sibship|household|tank|vial|dam"
_LABEL = (
    "batch|plate|lane|well|chip|slide|flowcell|run|cohort|study|site|center|centre|race|ethnicity|group|strain|"
    f"genotype|tissue|treatment|trt|diagnosis|{_RELATED}|scanner|instrument|operator|technician|kit "
    "(?:id|no|lot)|lab|sentrix(?: position)?|array|pair|fam|fid|pedigree"
)
_HANDLING = "collection|processing|extraction|injection|acquisition|assay|run|scan|seq|sequencing|prep|storage|survey"
_TECHNICAL_NUMBER = (
    r"(?:\w+ )?(?:rin|rqn)(?: score| value| number)?|rna integrity(?: number)?|dv ?000|smrin|smtsisch|"
    r"pmi(?: \(?\w+\)?)?|post ?mortem (?:interval|delay)(?: \(?\w+\)?)?|ischa?emic time|"
    r"(?:log ?\d* )?(?:lib(?:rary)? ?size|(?:sequencing|seq|read) depth|(?:total|mapped) (?:reads|counts)|depth|"
    r"n ?reads|read count|(?:pct|percent) (?:counts )?(?:mt|mito\w*|ribo\w*|mapped|dup\w*)|mapping rate|"
    r"uniquely mapped(?: \w+)*|norm factors?|size factors?|freeze thaw(?: cycles?)?|a?000/a?000)|"
    rf"(?:{_HANDLING}) (?:date|day|year|order|time|cycle)|(?:year|date) of (?:{_HANDLING})"
)
_DESIGN = (
    "sex|gender|male|female|year|month|date|day|time|futime|follow ?up|timepoint|visit|wave|status|event|dead|"
    "death|died|stage|order|replicate|rep|round|cycle|session|n visits|(?:number|count) of visits|visit count"
)
_FROM_AGE = (
    r"decade|dob|yob|birth ?(?:date|year|day)|age (?:x|by|times|\*) \w+|"
    r"age (?:sq|squared|cent(?:er|r)ed|group|bin|band|class)"
)
_SURVEY = (
    r"(?:sampl(?:e|ing)|survey|design|mec|exam|interview|person|analysis) ?(?:weight|wt|wgt)s?|[pf]weight|wgt|"
    r"wt(?:mec|int|saf|dr|dn|pf|ss|s[a-z]|ph)\w*(?:yr|prp|0)|(?:\w+ )?(?:stratum|strata|psu)|sdmv(?:stra|psu)|"
    r"sdp(?:stra|psu)0|sddsrvyr"
)
_OUTCOME = (
    r"permth ?\w*|mortstat|eligstat|ucod(?: leading| 000)?|censor(?:ed|ing)?|life ?span(?: \w+)?|cause of death|"
    r"(?:age|days|weeks|months|years) (?:at|to|until|of) (?:death|event|exit|censoring|last .*|follow ?up)|"
    r"(?:death|exit|event) age|(?:days|weeks|months|years|time|life) (?:left|remaining|survived)|"
    r"(?:os|pfs|fu|surv(?:ival)?) (?:time|days|months|years|status|event)|overall survival"
)
_SUMMARY = "(?:grand |row )?(?:total|sum|mean|average)"
NAMED_LIKE_AGE = re.compile(r"(?<![a-z])(?:age|dob|yob|born)(?![a-z])|birth", re.IGNORECASE)
# An Illumina probe, with EPICv2's suffix and whatever a reader added to tell repeats apart.
PROBE = re.compile(r"(cg\d+|ch\.\w+\.\d+[fr])(?:_[tb][co]\d+)?(?:\.\d+)?(?: \(.*\))?", re.IGNORECASE)
# These are spelt like labels.
GENE_SYMBOLS = {"TANK"}
_NUMBERED = r"(?: ?(?:id|no|nr|num|number|code|name|#))?"


def _words(name: str) -> str:
    """'sampleID', 'Sample_id' and 'sample.id' all become 'sample id'."""
    return re.sub(r"[\s_.\-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


_PATTERNS = {
    "sample": re.compile(rf"(?:sample|specimen){_NUMBERED}|id|eid|seqn"),
    "subject": re.compile(rf"(?:{_SUBJECT}){_NUMBERED}"),
    "label": re.compile(
        rf"(?:(?:\w+ )?(?:{_LABEL})|(?:(?:experimental|culture|disease) )?condition){_NUMBERED}(?: \d+)?"
    ),
    "design": re.compile(
        rf"{_TECHNICAL_NUMBER}|{_SURVEY}|{_OUTCOME}|{_SUMMARY}|{_FROM_AGE}|(?:{_DESIGN}){_NUMBERED}|"
        r"(?:\w+ )(?:sex|year|date|status|order|id)|(?:year|date) of .*|date \w+|"
        r"(?:time|follow ?up) (?:to (?!exhaustion|fall|peak|complet|platform|turn).*|days|months|years)|"
        r"(?:survival|follow ?up|collection|storage) time"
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
    return None if name in GENE_SYMBOLS else _role_of(name.translate(_ZEROS))


@lru_cache(maxsize=2**16)
def _role_of(name: str) -> str | None:
    match = _ANY.fullmatch(_words(name))
    return list(_PATTERNS)[int(match.lastgroup[4:])] if match and match.lastgroup else None


_BATCH = (
    "batch|plate|lane|chip|slide|flow ?cell|run|cohort|study|data ?set|site|center|centre|scanner|instrument|platform|"
    "operator|technician|kit|lot|lab|sentrix(?: position)?|array|plex|hospital|clinic|facility|sequencer"
)
_NUISANCES = {
    "related": rf"(?:\w+ )?(?:{_RELATED}|fam|twin|pair|pen|mother|pedigree){_NUMBERED}|fid",
    "technical": rf"{_TECHNICAL_NUMBER}|(?:\w+ )?(?<!birth )(?<!age )(?:{_BATCH}){_NUMBERED}(?: ?\d+)?",
    "composition": rf"(?:\w+ )?(?:sex|gender|male|female|race|ethnicity|ancestry|strain|genotype|tissue){_NUMBERED}",
}


def nuisance_of(name: str) -> str | None:
    """'related', 'technical' or 'composition' for a column that aging cannot be the cause of, else None."""
    words = _words(name.translate(_ZEROS))
    return next((kind for kind, pattern in _NUISANCES.items() if re.fullmatch(pattern, words)), None)


_PHENOTYPE = re.compile(
    r"(?:bmi|body ?mass index|(?:body )?(?:height|weight|mass|fat)|waist|whr|[sd]bp|(?:systolic|diastolic) \w+|pulse|"
    r"smok\w+|pack ?years|alcohol|education|income|parity|gestational \w+|mmse|moca|braak|dose|"
    r"hb ?a1c|grip(?: strength)?|gait speed|fev1)(?: \(?[\w/%]+\)?)?"
)
_SYMBOL = r"(?:\w+ )?(?:gene ?)?symbols?|(?:\w+ )?genes|(?:\w+ )?gene ?names?|gene|feature name"
_IDENTIFIER = (
    rf"{_SYMBOL}|(?:\w+ )?(?:gene|protein|transcript|feature|probe) ?(?:ids?|groups?)|protein accessions?|"
    r"(?:ensembl|entrez|uniprot|refseq|accession|hmdb|kegg|olink ?id|seq ?id|assay|target).*"
)


def is_phenotype(name: str) -> bool:
    """Whether it is a trait that an omics table often has beside its molecules."""
    return _PHENOTYPE.fullmatch(_words(name)) is not None


def is_symbol_heading(name: str) -> bool:
    return re.fullmatch(_SYMBOL, _words(name)) is not None


def is_identifier_heading(name: str) -> bool:
    return re.fullmatch(_IDENTIFIER, _words(name).replace("uni prot", "uniprot")) is not None


def is_sampling_unit(name: str) -> bool:
    """Beside such a column, one called weight is the survey's."""
    return _words(name) in ("stratum", "strata", "psu")


def is_bookkeeping(name: str) -> bool:
    """A survey's design, a further outcome or a class of ages: each goes with age by right, and confounds nothing."""
    return re.fullmatch(f"{_SURVEY}|{_OUTCOME}|{_SUMMARY}|{_FROM_AGE}", _words(name.translate(_ZEROS))) is not None


def is_personal_id(name: str) -> bool:
    return re.fullmatch(rf"(?:sub|{_SUBJECT}){_NUMBERED}", _words(name)) is not None


def is_survey_column(name: str) -> bool:
    return re.fullmatch(_SURVEY, _words(name.translate(_ZEROS))) is not None


def is_sex(name: str) -> bool:
    return _words(name) in ("sex", "gender", "female", "male", "riagendr")


_CELL_TYPE = (
    r"cd ?[48] ?(?:t|nv|mem|naive)?|nk|b(?:nv|mem|(?= ?cell| ?pp)|$)|"
    r"mono(?:cytes?)?|neu(?:t|tro|trophils?)?|gran(?:ulocytes?)?|"
    r"eos(?:ino|inophils?)?|bas(?:o|ophils?)?|treg|plasma ?blasts?|nrbc"
)


def is_cell_share(name: str) -> bool:
    """As minfi, EpiDISH and NHANES name the shares of blood cells."""
    return re.fullmatch(rf"(?:{_CELL_TYPE})(?: ?cells?)?(?: ?(?:pp|pct|prop|share|frac))?", _words(name)) is not None


def is_arm(name: str, reference: str | None) -> bool:
    """Whether an exposure with this reference is that of a trial."""
    arm = (
        r"(?:(?:study|trial|treatment) )?(?:arm|treatment|treated|trt|intervention|randomi[sz]ed|allocation)(?: group)?"
    )
    return bool(re.fullmatch(arm, _words(name))) or _words(reference or "") in ("placebo", "sham", "vehicle")


def is_visit(name: str) -> bool:
    visit = r"visit|time ?point|tp|time|wave|session|phase|period|occasion|weeks?|months?|days?|redcap event"
    return re.fullmatch(rf"(?:{visit}){_NUMBERED}|(?:visit|sample|collection) date", _words(name)) is not None
