#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""In a guest: the bugs of programs/shapes, where one helper of pyverbs does every poll and read.

Usage: shapes.py BUG broken|fixed [SERVER | --processes | --loopback]
"""
import marshal
import os
import socket
import sys

import pyverbs.enums as e
from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context, get_device_list
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

SIZE, FLAG_SIZE, MESSAGES, PORT, GID_INDEX = 1024, 8, 3, 18515, 1
STRICT = e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ
RELAXED = STRICT | e.IBV_ACCESS_RELAXED_ORDERING


def whole(region):
    return SGE(region.buf, region.length, region.lkey)


class Side:
    def __init__(self, bug, fixed):
        self.bug, self.fixed = bug, fixed
        self.context = Context(name=get_device_list()[0].name.decode())
        domain = PD(self.context)
        self.cq = CQ(self.context, 16)
        self.data = MR(domain, SIZE, RELAXED if bug in ("flag", "last_byte") else STRICT)
        self.flag = MR(domain, FLAG_SIZE, STRICT if fixed else RELAXED)
        self.qp = QP(domain, QPInitAttr(e.IBV_QPT_RC, scq=self.cq, rcq=self.cq, cap=QPCap(8, 8)))
        self.outstanding = self.wrong = 0
        self.uses_immediate = bug == "last_byte" and fixed

    def endpoint(self):
        gid = self.context.query_gid(1, GID_INDEX).gid
        return self.qp.qp_num, gid, (self.data.rkey, self.data.buf), (self.flag.rkey, self.flag.buf)

    def connect(self, endpoint):
        attributes = QPAttr()
        attributes.dest_qp_num, gid, self.their_data, self.their_flag = endpoint
        route = GlobalRoute(dgid=GID(gid), sgid_index=GID_INDEX)
        attributes.ah_attr = AHAttr(is_global=1, gr=route)
        attributes.qp_access_flags = STRICT
        attributes.path_mtu = e.IBV_MTU_1024
        attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 1
        attributes.timeout, attributes.retry_cnt, attributes.rnr_retry = 17, 7, 7
        self.qp.to_rts(attributes)

    def submit(self, opcode, region, target):
        request = SendWR(opcode=opcode, num_sge=1, sg=[whole(region)])
        request.send_flags = e.IBV_SEND_SIGNALED
        request.set_wr_rdma(*target)
        self.qp.post_send(request)
        self.outstanding += 1

    def await_completions(self):
        while self.outstanding:
            for completion in self.cq.poll()[1]:
                assert completion.status == e.IBV_WC_SUCCESS
                self.outstanding -= 1

    def post(self, stamp):
        self.data.write(stamp * SIZE, SIZE)
        opcode = e.IBV_WR_RDMA_WRITE_WITH_IMM if self.uses_immediate else e.IBV_WR_RDMA_WRITE
        self.submit(opcode, self.data, self.their_data)
        if self.bug == "flag":
            self.flag.write(stamp * FLAG_SIZE, FLAG_SIZE)
            self.submit(e.IBV_WR_RDMA_WRITE, self.flag, self.their_flag)
        elif self.bug == "tcp" and self.fixed:
            self.submit(e.IBV_WR_RDMA_READ, self.flag, self.their_data)

    def prepare(self):
        if self.uses_immediate:
            self.qp.post_recv(RecvWR(num_sge=1, sg=[whole(self.flag)]))
            self.outstanding += 1

    def take(self, stamp):
        if self.uses_immediate:
            self.await_completions()
        elif self.bug == "flag":
            while self.flag.read(FLAG_SIZE, 0) != stamp * FLAG_SIZE:
                pass
        elif self.bug != "tcp":
            offset = 0 if self.bug == "first_byte" and not self.fixed else SIZE - 1
            while self.data.read(1, offset) != stamp:
                pass
        self.wrong += self.data.read(SIZE, 0) != stamp * SIZE

    def report(self):
        print(self.wrong, "of", MESSAGES, "messages were wrong, at", self.data.buf)
        assert not (self.fixed and self.wrong), "the fix does not hold"


def stamps():
    return (bytes([value]) for value in range(1, MESSAGES + 1))


def exchange(peer, value=None):
    marshal.dump(value, peer)
    peer.flush()
    return marshal.load(peer)


def run_one_side(side, peer, is_server):
    side.connect(exchange(peer, side.endpoint()))
    for stamp in stamps():
        if is_server:
            side.prepare()
        exchange(peer)
        if not is_server:
            side.post(stamp)
            side.await_completions()
        if side.bug == "tcp":
            exchange(peer)
        if is_server:
            side.take(stamp)
    exchange(peer)
    if is_server:
        side.report()


def run_in_one_thread(sender, receiver):
    sender.connect(receiver.endpoint())
    receiver.connect(sender.endpoint())
    for stamp in stamps():
        receiver.prepare()
        sender.post(stamp)
        receiver.take(stamp)
        sender.await_completions()
    receiver.report()


def meet(place):
    """Returns a socket to the other side, and whether this is the server."""
    if place == "--processes":
        ends = socket.socketpair()
        is_server = os.fork() != 0
        return ends[is_server], is_server
    if place:
        link = socket.create_connection((place, PORT))
    else:
        link = socket.create_server(("", PORT)).accept()[0]
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link, not place


def main(bug, form, place=""):
    fixed = {"broken": False, "fixed": True}[form]
    if place == "--loopback":
        run_in_one_thread(Side(bug, fixed), Side(bug, fixed))
        return
    link, is_server = meet(place)
    run_one_side(Side(bug, fixed), link.makefile("rwb"), is_server)
    if place == "--processes" and is_server:
        assert os.wait()[1] == 0, "the sender failed"


main(*sys.argv[1:])
