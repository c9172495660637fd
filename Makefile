# Chores. Missing tools are installed into .tools; see scripts/tool.sh and scripts/venv.sh.

# $(call with,NAME,SCRIPT) exports the path that the script prints. Unlike $(shell), a failed install stops the recipe.
with = GLEBE_TEST_$(1)=$$(scripts/$(2)) && export GLEBE_TEST_$(1)
CARGO_TEST = GLEBE_ACCEPTANCE_PROFILE= cargo test --workspace --locked --no-fail-fast

# The chores are run from here. `cargo run` would build each with other features, and so most crates once more.
BUILT = $${CARGO_TARGET_DIR:-target}

# Shell scripts are known by their suffix or their first line. This needs no git, so a source archive works too.
SHELL_SCRIPTS = find . -type d \( -name target -o -name '.?*' ! -name .ci ! -name .github \) -prune -o -type f \
	\( -name '*.sh' -o ! -name '*.*' -exec awk '{ shell = /^\#!.*[\/ ](ba)?sh( |$$)/; exit } END { exit !shell }' {} \; \) -print0

# Most tests wait for other processes much of the time.
export RUST_TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))

# Keeps Terraform from asking its maker for the latest version.
export CHECKPOINT_DISABLE = 1

.PHONY: help test test-all test-routing test-frr10 acceptance lint lint-all fuzz demo demo-kvm bench rust-components

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

test: lint ## Run the quick checks and tests, under OpenTofu; needs no root and no package
	@$(call with,TOFU,tool.sh tofu) && set -x && $(CARGO_TEST)

# These ignored tests have other targets, or lack root or the sample data that docs/testing.md describes.
CANNOT_RUN = servers_reach_their_gateway old_provider $(if $(GLEBE_TEST_DATA),,_with_samples) $(if $(filter 0,$(shell id -u)),,_as_root)

test-all: lint-all ## Run all that `test` leaves out: Terraform, libvirt, switches, databases and the peers
	scripts/fabric-packages.sh
	scripts/libvirt-packages.sh
	scripts/zone-packages.sh
	@$(call with,TOFU,tool.sh tofu) && $(call with,TERRAFORM,tool.sh terraform) && $(call with,VENV,venv.sh) && \
		$(call with,GUEST,guest-image.sh) && $(call with,CLOUD_INIT,cloud-init.sh) && \
		$(call with,SEAWEEDFS,conda-env.sh seaweedfs) && set -x && \
		GLEBE_TEST_PACKAGES=1 $(CARGO_TEST) -- --ignored $(addprefix --skip ,$(CANNOT_RUN))

E2E = $$(cargo test --locked --test e2e --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))$$/\1/p')

test-routing: ## Route between VLANs, and make live changes under traffic, in user-mode-linux
	scripts/fabric-packages.sh
	export GLEBE_TEST_PACKAGES=1 && tests=$(E2E) && \
		scripts/uml.sh "$${tests:?the tests do not build}" --ignored --test-threads 1 servers_reach_their_gateway no_live_plan

test-frr10: ## Run the switches' tests on FRR 10, in Debian 13; needs root
	export GLEBE_TEST_PACKAGES=1 && tests=$(E2E) && scripts/debian13.sh "$${tests:?the tests do not build}" --ignored \
		$(addprefix fabric::,apply day_two live reports rollback stock) --skip servers_reach_their_gateway --skip _with_samples

acceptance: ## Run the scenario sets on the real site of GLEBE_ACCEPTANCE_PROFILE; see docs/testing.md
	@: "$${GLEBE_ACCEPTANCE_PROFILE:?name the profile of a site that can spare a VM}" "$${PLATFORM:?set it to ovirt or ucloud}"
	cargo test --locked --package "glebe-$$PLATFORM" --lib -- "scenarios::sets::$$SET" --skip cleans_up --test-threads 1

lint: rust-components ## Check the formatting and the lints of the Rust and the shell, and the generated files
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
	cargo build --workspace --bins --tests --locked
	$(BUILT)/debug/xtask codegen --check
	$(BUILT)/debug/xtask-product docs --check
	@shellcheck=$$(scripts/tool.sh shellcheck) && $(SHELL_SCRIPTS) | xargs -0 -t "$$shellcheck" --external-sources

lint-all: ## Check Python, the page's types, workflows, spelling, licences and secrets
	@shellcheck=$$(scripts/tool.sh shellcheck) && tool=$$(scripts/conda-env.sh actionlint) && set -x && \
		"$$tool/bin/actionlint" -shellcheck "$$shellcheck" .github/workflows/*.yml
	@tool=$$(scripts/conda-env.sh typos) && set -x && "$$tool/bin/typos"
	@tool=$$(scripts/conda-env.sh cargo-deny) && set -x && "$$tool/bin/cargo-deny" --workspace --locked check licenses bans sources
	scripts/secrets.sh
	@$(call with,VENV,venv.sh) && PATH="$$GLEBE_TEST_VENV/bin:$$PATH" && set -x && \
		ruff check && ruff format --check && mypy
	@CONDA_PREFIX=$$(scripts/conda-env.sh typescript) && export CONDA_PREFIX && PATH="$$CONDA_PREFIX/bin:$$PATH" && \
		set -x && tsc --project crates/zone/page

fuzz: ## Fuzz each parser for SECONDS_EACH, by default 120; TARGETS picks some
	scripts/fuzz.sh "$${SECONDS_EACH:-120}" $(TARGETS)

demo: ## Take a tour against the lab: VMs, zones, then the fabric
	scripts/demo.sh

demo-kvm: ## Boot real guests on two libvirt hosts of its own, and drain one
	scripts/demo-kvm.sh

bench: ## Measure a release build beside ovirt/ovirt, Ansible, virsh, Placement and rrdtool, and set each figure against its goal
	scripts/fabric-packages.sh
	scripts/libvirt-packages.sh
	scripts/zone-packages.sh
	cargo build --release --locked --package glebe --package xtask-product
	$(BUILT)/release/xtask-product bench all

rust-components:
	@cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
	@cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
