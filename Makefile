PYTHON ?= python3
# Any torch from 2.6 on will do: make install TORCH=torch==2.9.1
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: wheels install demo demo-weights test lint kernels

install: .venv/.installed

demo: install
	$(BIN)/scrubtrack demo

# Trains the demo's two networks from scratch. The demo's own rooms have the seeds 1 and 2.
SHIPPED := operators/scrubtrack_operators/perception/demo
WORK ?= out/demo-weights
SCRATCH := $(WORK)/labels --scratch --half --validation 0.04
demo-weights: install
	$(BIN)/scrubtrack simulate --as coco --out $(WORK)/labels --seed 1000 --rooms 80 --staff 6 --seconds 80
	$(BIN)/scrubtrack train detector $(SCRATCH) --from demo-yolox --epochs 6 --rate 4e-3 --out $(WORK)/yolox
	$(BIN)/scrubtrack train pose $(SCRATCH) --from demo-hrnet --epochs 3 --batch 16 --out $(WORK)/hrnet
	cp $(WORK)/yolox/weights.pth $(SHIPPED)/yolox.pth
	cp $(WORK)/hrnet/weights.pth $(SHIPPED)/hrnet.pth

# All that a machine without internet needs beside torch, to run with `--executor local`.
# The usual OpenCV would need libGL there too.
wheels: install
	mkdir -p out/wheels
	sed '/^ray==/d; s/^opencv-python==/opencv-python-headless==/' clusters/constraints.txt > out/wheels/requirements.txt
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir out/wheels --requirement out/wheels/requirements.txt .

test: install
	$(MAKE) --no-print-directory --jobs 2 lint kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	npm run --silent check

# Compiles the source and its kernels once, where each of the tests' processes would do so for itself.
kernels: install
	$(BIN)/python -m compileall -q graph operators
	rm -rf out/kernels
	$(BIN)/scrubtrack simulate --as keypoints --rooms 1 --seconds 4 --out out/kernels/archive
	$(BIN)/scrubtrack run out/kernels/archive --out out/kernels/out --executor local --json >/dev/null

# mmpose requires chumpy, which no longer builds and which it never imports.
# Of mmpretrain the tests take one module, to hold our ViTPose to.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps mmpose==1.3.2 mmpretrain==1.2.0
	touch $@

# The type checker and the linter of the pages' scripts. Users need neither.
node_modules/.installed: package-lock.json
	npm ci --silent --no-audit --no-fund
	touch $@
