"""How services' tokens begin.

Most entries come from the default rules of gitleaks (https://github.com/gitleaks/gitleaks, commit b58d3f10;
Copyright (c) 2019 Zachary Rice, MIT licence: see token_formats.LICENSE). Only the prefixes are taken:
compiling its whole patterns would slow every start, and an exact length misses a token that was cut short.
"""

DISTINCT = """
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- glffct- glft- glimt- glagent- gloas-
    glsoat- GR1348941 sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- sk_live_ sk_test_ sk_prod_ rk_live_
    rk_test_ rk_prod_ whsec_ xoxa- xoxb- xoxc- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-1- AIza GOCSPX- ya29.
    AGE-SECRET-KEY-1 ops_eyJ bedrock-api-key-Y doo_v1_ dop_v1_ dor_v1_ dp.pt. dp.st. dt0c01. duffel_live_
    duffel_test_ FLWSECK fio-u- eyJrIjoi glsa_ HRKU- lin_api_ pscale_tkn_ pscale_oauth_ pscale_pw_ PMAK-
    pypi-AgE xkeysib- sntrys_ sntryu_ shippo_live_ shippo_test_ shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp-
    dckr_pat_ sb_secret_ ATATT3 atlasv1. hooks.slack.com/services/ hooks.slack.com/workflows/
    hooks.slack.com/triggers/ discord.com/api/webhooks/ webhook.office.com/webhookb2/
"""
"""No ordinary name begins so."""

SHORT = """
    sk- sk_ hf_ npm_ gsk_ xai- r8_ pplx- api_org_ SG. hvs. hvb. dapi glc_ fo1_ fm1a_ fm1r_ fm2_ ntn_ pnu_ pul-
    rdme_ rubygems_ sgp_ sbp_ nfp_ figd_ tskey- tk-us- p8e- sha256~ ABSK AKCp cmVmd LTAI EZAK EZTK EAAA EAAC
    EAAM CLOJARS_
"""
"""Names begin so too (`sk-learn`, `npm_config`), so more of what follows must look random."""

WHOLE = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",  # AWS
    r"AKIA[A-Z\d]++(?= \[|\.\.\.)",  # The same, cut short
    r"eyJ[\w-]{10,500}+\.eyJ[\w.-]*+",  # JSON Web Token
    r"SK[\da-f]{32}\b",  # Twilio
    r"key-[\da-f]{32}\b",  # Mailgun
    r"pat\w{14}\.[\da-f]{64}",  # Airtable
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Azure
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}+",  # Telegram
)
"""Patterns, for tokens whose prefix alone says too little."""
