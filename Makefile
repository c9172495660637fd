# Chores. Missing tools are installed into .tools; see scripts/tool.sh and scripts/venv.sh.

# Plain assignments rather than $(shell), so that a failed install stops the recipe.
WITH_CLIENTS = GLEBE_TEST_TERRAFORM=$$(scripts/tool.sh terraform) && GLEBE_TEST_TOFU=$$(scripts/tool.sh tofu) && \
	export GLEBE_TEST_TERRAFORM GLEBE_TEST_TOFU
WITH_VENV = GLEBE_TEST_VENV=$$(scripts/venv.sh) && export GLEBE_TEST_VENV
WITH_GUEST = GLEBE_TEST_GUEST=$$(scripts/guest-image.sh) && export GLEBE_TEST_GUEST
WITH_CLOUD_INIT = GLEBE_TEST_CLOUD_INIT=$$(scripts/cloud-init.sh) && export GLEBE_TEST_CLOUD_INIT
WITH_S3 = GLEBE_TEST_SEAWEEDFS=$$(scripts/conda-env.sh seaweedfs) && export GLEBE_TEST_SEAWEEDFS

# The chores are run from here. `cargo run` would build each with other features, and so most crates once more.
BUILT = $${CARGO_TARGET_DIR:-target}

# Shell scripts are known by their suffix or their first line. This needs no git, so a source archive works too.
SHELL_SCRIPTS = find . -type d \( -name target -o -name '.?*' ! -name .ci ! -name .github \) -prune -o -type f \
	\( -name '*.sh' -o ! -name '*.*' -exec awk '{ shell = /^\#!.*[\/ ](ba)?sh( |$$)/; exit } END { exit !shell }' {} \; \) -print0

# Most tests wait for other processes much of the time.
export RUST_TEST_THREADS ?= $(shell echo $$((3 * $$(getconf _NPROCESSORS_ONLN))))

# Keeps Terraform from asking its maker for the latest version.
export CHECKPOINT_DISABLE = 1

.PHONY: help test test-routing acceptance lint fuzz demo demo-kvm bench rust-components

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

test: lint ## Run every check and test, with both Terraform and OpenTofu
	scripts/fabric-packages.sh
	scripts/libvirt-packages.sh
	scripts/zone-packages.sh
	@$(WITH_CLIENTS) && $(WITH_VENV) && $(WITH_GUEST) && $(WITH_CLOUD_INIT) && $(WITH_S3) && set -x && \
		GLEBE_REQUIRE_TEST_TOOLS=1 GLEBE_ACCEPTANCE_PROFILE= cargo test --workspace --locked

test-routing: ## Route between VLANs through the anycast gateway, under user-mode-linux
	scripts/fabric-packages.sh
	tests=$$(cargo test --locked --test e2e --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))$$/\1/p') && \
		scripts/uml.sh "$${tests:?the tests do not build}" --ignored fabric::apply

acceptance: ## Run the scenario sets on the real site of GLEBE_ACCEPTANCE_PROFILE; see docs/testing.md
	@: "$${GLEBE_ACCEPTANCE_PROFILE:?name the profile of a site that can spare a VM}" "$${PLATFORM:?set it to ovirt or ucloud}"
	cargo test --locked --package "glebe-$$PLATFORM" --lib -- "scenarios::sets::$$SET" --skip cleans_up --test-threads 1

lint: rust-components ## Check formatting, lints, types, generated files, spelling, licences and secrets
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
	cargo build --workspace --bins --tests --locked
	$(BUILT)/debug/xtask codegen --check
	$(BUILT)/debug/xtask-product docs --check
	@shellcheck=$$(scripts/tool.sh shellcheck) && $(SHELL_SCRIPTS) | xargs -0 -t "$$shellcheck" --external-sources && \
		tool=$$(scripts/conda-env.sh actionlint) && set -x && "$$tool/bin/actionlint" -shellcheck "$$shellcheck" .github/workflows/*.yml
	@tool=$$(scripts/conda-env.sh typos) && set -x && "$$tool/bin/typos"
	@tool=$$(scripts/conda-env.sh cargo-deny) && set -x && "$$tool/bin/cargo-deny" --workspace --locked check licenses bans sources
	scripts/secrets.sh
	@$(WITH_VENV) && PATH="$$GLEBE_TEST_VENV/bin:$$PATH" && set -x && \
		ruff check && ruff format --check && mypy
	@CONDA_PREFIX=$$(scripts/conda-env.sh typescript) && export CONDA_PREFIX && PATH="$$CONDA_PREFIX/bin:$$PATH" && \
		set -x && tsc --project crates/zone/page

fuzz: ## Fuzz each parser for SECONDS_EACH, by default 120; TARGETS picks some
	scripts/fuzz.sh "$${SECONDS_EACH:-120}" $(TARGETS)

demo: ## Take a tour against the lab: VMs, zones, then the fabric
	scripts/demo.sh

demo-kvm: ## Boot a real guest under a libvirt of its own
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
