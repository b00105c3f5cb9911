executable('rdma-ro-test', '../q35-test.c', dependencies: [qemuutil, qos])
