// SPDX-License-Identifier: GPL-2.0-or-later
// Checks every word that MPI's collectives and one-sided calls deliver. An MPI error ends the job.
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace {

using Words = std::vector<int64_t>;

// Short enough to go inline, long enough to be copied, and long enough for a rendezvous.
constexpr int lengths[] = {1, 1001, 40'001};

struct World {
    int rank, size;

    int next() const { return (rank + 1) % size; }
    int previous() const { return (rank + size - 1) % size; }
};

// No two calls share a word, so what an earlier step left behind never passes for a result.
Words pattern(int step, int rank, int length) {
    Words words(length);
    std::iota(words.begin(), words.end(),
              int64_t{length} << 36 | int64_t{step} << 28 | int64_t{rank} << 20);
    return words;
}

Words sum_of_patterns(int step, int ranks, int length) {
    Words sum(length);
    for (int rank = 0; rank < ranks; ++rank) {
        const Words words = pattern(step, rank, length);
        std::transform(sum.begin(), sum.end(), words.begin(), sum.begin(), std::plus());
    }
    return sum;
}

void expect(const char* call, std::span<const int64_t> actual, const Words& expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
        if (actual[i] != expected[i]) {
            fmt::print(stderr, "mpi-test: {}: word {} of {} is {:#x}, not {:#x}\n", call, i,
                       expected.size(), actual[i], expected[i]);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

void check_broadcast(World world, int length) {
    for (int root = 0; root < world.size; ++root) {
        Words words = pattern(1, world.rank, length);
        MPI_Bcast(words.data(), length, MPI_INT64_T, root, MPI_COMM_WORLD);
        expect("MPI_Bcast", words, pattern(1, root, length));
    }
}

void check_reduction(World world, int length) {
    Words words = pattern(2, world.rank, length);
    MPI_Allreduce(MPI_IN_PLACE, words.data(), length, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect("MPI_Allreduce", words, sum_of_patterns(2, world.size, length));
}

void check_gather(World world, int length) {
    const Words mine = pattern(3, world.rank, length);
    Words all(mine.size() * world.size);
    MPI_Allgather(mine.data(), length, MPI_INT64_T, all.data(), length, MPI_INT64_T,
                  MPI_COMM_WORLD);
    for (int rank = 0; rank < world.size; ++rank) {
        expect("MPI_Allgather", std::span(all).subspan(mine.size() * rank),
               pattern(3, rank, length));
    }
}

void check_all_to_all(World world, int length) {
    Words sent;
    for (int rank = 0; rank < world.size; ++rank) {
        const Words part = pattern(4, world.rank * world.size + rank, length);
        sent.insert(sent.end(), part.begin(), part.end());
    }
    Words received(sent.size());
    MPI_Alltoall(sent.data(), length, MPI_INT64_T, received.data(), length, MPI_INT64_T,
                 MPI_COMM_WORLD);
    for (int rank = 0; rank < world.size; ++rank) {
        expect("MPI_Alltoall", std::span(received).subspan(static_cast<size_t>(length) * rank),
               pattern(4, rank * world.size + world.rank, length));
    }
}

// Memory that the other ranks may reach.
class Window {
public:
    explicit Window(int length) : words_(length) {
        MPI_Win_create(words_.data(), static_cast<MPI_Aint>(length * sizeof(int64_t)),
                       sizeof(int64_t), MPI_INFO_NULL, MPI_COMM_WORLD, &handle_);
    }
    Window(Window&&) = delete;
    ~Window() { MPI_Win_free(&handle_); }

    MPI_Win handle() const { return handle_; }
    const Words& words() const { return words_; }

    // All ranks run the body in one epoch, and then see its results.
    void fenced(auto body) const {
        MPI_Win_fence(0, handle_);
        body();
        MPI_Win_fence(0, handle_);
    }

private:
    Words words_;
    MPI_Win handle_ = MPI_WIN_NULL;
};

void check_put_and_get(World world, int length) {
    const Window window(length);
    const Words mine = pattern(5, world.rank, length);
    window.fenced([&] {
        MPI_Put(mine.data(), length, MPI_INT64_T, world.next(), 0, length, MPI_INT64_T,
                window.handle());
    });
    expect("MPI_Put", window.words(), pattern(5, world.previous(), length));

    Words fetched(length);
    window.fenced([&] {
        MPI_Get(fetched.data(), length, MPI_INT64_T, world.next(), 0, length, MPI_INT64_T,
                window.handle());
    });
    expect("MPI_Get", fetched, mine);
}

void check_accumulate(World world, int length) {
    const Window window(length);
    const Words mine = pattern(6, world.rank, length);
    window.fenced([&] {
        for (int rank = 0; rank < world.size; ++rank) {
            MPI_Accumulate(mine.data(), length, MPI_INT64_T, rank, 0, length, MPI_INT64_T, MPI_SUM,
                           window.handle());
        }
    });
    expect("MPI_Accumulate", window.words(), sum_of_patterns(6, world.size, length));
}

// Each rank counts up its neighbour's word, under a lock and with no help from that neighbour.
void check_atomics(World world) {
    const Window window(1);
    const int64_t one = 1;
    Words old(1);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, world.next(), 0, window.handle());
    for (int64_t count = 0; count < 20; count += 2) {
        MPI_Fetch_and_op(&one, old.data(), MPI_INT64_T, world.next(), 0, MPI_SUM, window.handle());
        MPI_Win_flush(world.next(), window.handle());
        expect("MPI_Fetch_and_op", old, {count});

        const int64_t compare = count + 1;
        const int64_t swap = count + 2;
        MPI_Compare_and_swap(&swap, &compare, old.data(), MPI_INT64_T, world.next(), 0,
                             window.handle());
        MPI_Win_flush(world.next(), window.handle());
        expect("MPI_Compare_and_swap", old, {compare});
    }
    MPI_Win_unlock(world.next(), window.handle());
}

} // namespace

int main(int argc, char** argv) {
    World world{};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    for (const int length : lengths) {
        for (const auto check : {check_broadcast, check_reduction, check_gather, check_all_to_all,
                                 check_put_and_get, check_accumulate}) {
            check(world, length);
        }
    }
    check_atomics(world);

    char host[MPI_MAX_PROCESSOR_NAME];
    int host_length = 0;
    MPI_Get_processor_name(host, &host_length);
    fmt::print("mpi-test: rank {} of {} on {} found every result right\n", world.rank, world.size,
               host);
    MPI_Finalize();
}
