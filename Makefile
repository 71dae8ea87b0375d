# The targets and variables of OpenCode Plugin Lab, mapped to lab-ci. Nothing else lives here.
# lab-ci itself reads LAB_MANIFEST_FILE, PROFILE, OPENCODE_VERSION and PLUGIN_SDK_VERSION.

LAB_CI ?= cargo run --quiet --release --locked --
TIER ?= all

# Values reach the shell as variables, never as text in a command.
export CONFIG TIER PLUGIN NAME TYPE ENTRY PROFILE LAB_MANIFEST_FILE OPENCODE_VERSION PLUGIN_SDK_VERSION

SELECTED = $(if $(or $(LAB_MANIFEST_FILE),$(PROFILE),$(wildcard lab.config.*)),,--examples)
RUN = $(LAB_CI) run $(SELECTED) $(EXTRA_ARGS)
PROFILE_CONFIGS = test-baseline test-git-that-shit test-stranger-danger test-all

.PHONY: help discover stage build refresh start test suite validate profile test-plugin test-online
.PHONY: rc-evidence report logs shell stop reset clean test-checkpoint $(PROFILE_CONFIGS)

help:
	@$(LAB_CI) --help

discover stage build shell:
	@$(LAB_CI) $@ $(SELECTED)

refresh:
	@$(LAB_CI) build --refresh $(SELECTED)

start:
	@$(RUN) --default-config --tier smoke

test:
	@$(RUN) --config "$${CONFIG:-all}" --tier "$$TIER"

suite profile:
	@$(RUN) --tier "$$TIER"

validate:
	@$(RUN) --tier validate

test-plugin:
	@$(LAB_CI) run "$${PLUGIN:?set PLUGIN to a folder or a .tgz}" --tier "$$TIER" \
		$${NAME:+--name "$$NAME"} $${TYPE:+--type "$$TYPE"} $${ENTRY:+--entry "$$ENTRY"} $(EXTRA_ARGS)

test-online:
	@$(RUN) --online --config "$${CONFIG:-all}" --tier "$$TIER"

rc-evidence report logs stop reset clean:
	@$(LAB_CI) $@

$(PROFILE_CONFIGS): test-%:
	@$(LAB_CI) run --profile gitdamnit --config $* --tier "$$TIER" $(EXTRA_ARGS)

test-checkpoint:
	@$(LAB_CI) run --profile gitdamnit --config checkpoint-orchestrator --tier "$$TIER" $(EXTRA_ARGS)
