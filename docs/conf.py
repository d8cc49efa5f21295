"""Settings of the manual, which `make docs` builds."""

import agesift

project, release = "agesift", agesift.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_enable_extensions, myst_heading_anchors = ["colon_fence"], 3
autodoc_typehints, napoleon_use_ivar = "none", True
# scikit-learn adds methods to every estimator, whose docstrings link into its own manual.
autodoc_default_options = {"exclude-members": "set_fit_request, set_predict_request, set_score_request"}
