# SPDX-License-Identifier: GPL-2.0-or-later
# The front door. meson builds; the steps that it cannot do are in tools/build.

steps := tools/build

# Two makes in one checkout take turns at each step that writes to build/.
locked := mkdir -p build && flock build/make.lock

# Runs suites of tests/suites. Each target has its own logs in build/meson-logs.
meson_test = meson test -C build --no-rebuild --logbase=$@

# Without "value", make would expand a dollar sign in a folder's name.
PREFIX ?= /usr/local
override PREFIX := $(value PREFIX)
override DESTDIR := $(value DESTDIR)
export PREFIX DESTDIR

.PHONY: all demo test unit qtest guest-test lint format clean \
	soak-sim soak-litmus soak-detector soak-faults soak-traffic fuzz bench \
	install uninstall deb package-test \
	packages test-packages lint-packages fuzz-packages package-test-packages \
	configure command qemu guest guest-tests
.NOTPARALLEL:

all: command qemu guest

demo: all
	build/rdma-ro demo

test: unit qtest lint guest-test

unit: configure test-packages
	@$(locked) ninja -C build tests/unit/unit-tests tests/command/command-tests
	$(meson_test) --suite unit --suite command --print-errorlogs

qtest: qemu
	$(meson_test) --suite qtest --print-errorlogs

guest-test: guest-tests
	$(meson_test) --suite guest --verbose

soak-sim: configure
	@$(locked) ninja -C build tests/unit/litmus-soak
	build/tests/unit/litmus-soak

soak-litmus: guest-tests
	build/tests/guest/guest-tests --gtest_repeat=10 --gtest_also_run_disabled_tests \
		--gtest_filter='*AtTheDefaultHoldTime'
	build/rdma-ro litmus --only forbidden --tries 2000 --timeout 0 --cpus 1
	build/rdma-ro litmus --only forbidden --tries 2000 --timeout 0 --cpus 2

# Correct programs, with a new seed in each round. A finding or a doubt fails the test.
correct := OutsidePrograms.*:ConnectionManager.*:Rsockets.*:ForceRo.RstreamPasses:Libfabric.*:Ucx.*
correct := $(correct):OpenMpi.*:RdmaCore.*:Storage.Nvme:Storage.Nfs
correct := $(correct):Idioms.*:*FixedShapes.*:Examples.EachFixHolds
soak-detector: guest-tests
	build/tests/guest/guest-tests --gtest_brief=1 --gtest_repeat=20 --gtest_also_run_disabled_tests \
		--gtest_filter='$(correct)'
	build/tests/guest/guest-tests --gtest_also_run_disabled_tests \
		--gtest_filter='*ReplayGives*:*BrokenShapes.*:*BusyHost.*'

soak-faults: guest-tests
	RDMA_RO_TEST_ROUNDS=50 build/tests/guest/guest-tests --gtest_filter='Faults.*'

soak-traffic: guest-tests
	RDMA_RO_TEST_SECONDS=1200 build/tests/guest/guest-tests --gtest_filter='Soak.*'

FUZZ_SECONDS ?= 1200
fuzz: packages fuzz-packages
	@$(steps)/fuzz.sh $(FUZZ_SECONDS)

bench: all
	@$(locked) ninja -C build tests/bench/core-bench tests/bench/guest-bench
	build/tests/bench/core-bench --benchmark_repetitions=5 --benchmark_display_aggregates_only
	build/tests/bench/guest-bench --gtest_print_time=0

lint: all lint-packages
	@$(steps)/checkpatch.sh
	@$(steps)/lint.sh

format: lint-packages
	@$(steps)/lint.sh format

# "sudo make install" installs the user's build as it is, and does not start another in root's cache.
install: $(shell test -e build && test ! -O build || echo all)
	@packaging/install.sh

uninstall:
	@packaging/install.sh --remove

deb: all
	@$(locked) packaging/deb.sh

package-test: deb package-test-packages
	@$(locked) ninja -C build tests/guest/package-tests
	build/tests/guest/package-tests

clean:
	rm -rf build

packages:
	@$(steps)/packages.sh $(steps)/host-packages.txt

test-packages lint-packages fuzz-packages package-test-packages:
	@$(steps)/packages.sh $(steps)/$@.txt

# A meson that was killed may have left enough to make the next one think that it has nothing to do.
configure: packages
	@$(locked) sh -c 'test -e build/build.ninja || { rm -rf build/meson-private && meson setup build; }'

command: configure
	@$(locked) ninja -C build rdma-ro

qemu: configure
	@$(locked) ninja -C build hw/rdma_ro/librdma-ro-core.a
	@$(steps)/qemu-tree.sh
	@$(locked) $(steps)/qemu.sh

guest: packages
	@$(steps)/guest-root.sh
	@$(locked) $(steps)/guest.sh

guest-tests: all test-packages
	@$(locked) ninja -C build tests/guest/guest-tests

include $(steps)/kernels.mk
