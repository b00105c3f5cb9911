# SPDX-License-Identifier: GPL-2.0-or-later
# The guest tests on other kernels than Debian 13's. They are too slow for 'make test'.

.PHONY: guest-test-backports guest-test-debug backports-kernel debug-kernel

guest-test-backports guest-test-debug: guest-test-%: guest-tests %-kernel
	RDMA_RO_TEST_KERNEL=build/kernels/$* build/tests/guest/guest-tests

backports-kernel: guest
	@$(steps)/backports-kernel.sh build/kernels/backports

debug-kernel: packages
	@$(steps)/packages.sh $(steps)/kernel-packages.txt
	@$(steps)/debug-kernel.sh build/kernels/debug
