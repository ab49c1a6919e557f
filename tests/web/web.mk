# The page's lint needs Node, and its tests Chromium. Users need neither.
PAGE := pointuq_edge/web/static
PAGE_LINT := tests/web/lint
NODE_BIN := $(PAGE_LINT)/node_modules/.bin

.PHONY: lint-page test-page page-tools

lint-page: $(PAGE_LINT)/node_modules/.package-lock.json
	$(NODE_BIN)/prettier --config $(PAGE_LINT)/.prettierrc.json --check $(PAGE)/js
	$(NODE_BIN)/eslint --config $(PAGE_LINT)/eslint.config.js $(PAGE)/js
	$(NODE_BIN)/tsc --project $(PAGE_LINT)

test-page: page-tools $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/web/in_chromium.py

# pyrealsense2 loads libusb, even to play a recording.
page-tools:
	@which chromium curl >/dev/null && /sbin/ldconfig -p | grep -q libusb-1.0 || { $(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) apt-get install -qq --yes --no-install-recommends chromium curl libusb-1.0-0 >/dev/null; }

$(PAGE_LINT)/node_modules/.package-lock.json: $(PAGE_LINT)/package-lock.json
	npm ci --prefix $(PAGE_LINT) --silent --no-audit --no-fund
