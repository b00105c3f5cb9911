// SPDX-License-Identifier: GPL-2.0-or-later
#include "detect/sites.h"

namespace rdma_ro::detect {
namespace {

// More than can have open reads, so forgetting the others always makes room.
constexpr size_t max_records = 65536;
constexpr size_t max_polled_pages = 1 << 17;

constexpr size_t max_examples = 4096;
constexpr long examples_per_site = 4;
// Beyond this many examples, new ones save memory in two ways: they keep only the end of the
// timeline, and all the load instructions of one call of memcpy or its like share one example.
constexpr size_t full_examples = 128;
constexpr size_t short_timeline = 16;
constexpr size_t max_open_examples = 64;

} // namespace

Words SiteRecord::unpolled(const Place& place) const {
    const auto page = polled.find(place.page);
    return polls_everywhere       ? Words()
           : page == polled.end() ? place.words
                                  : place.words & ~page->second;
}

SiteRecord& Sites::record_of(const Site& site) {
    if (records_.size() == max_records && !records_.contains(site)) {
        std::erase_if(records_, [&](const auto& entry) {
            const SiteRecord& record = entry.second;
            polled_pages_ -= record.open_reads == 0 ? record.polled.size() : 0;
            return record.open_reads == 0;
        });
    }
    SiteRecord& record = records_[site];
    record.site = site;
    return record;
}

void Sites::note_poll(SiteRecord& record, const Place& place) {
    verdicts.withdraw(record.site, place);
    if (record.polls_everywhere) {
        return;
    }
    const auto [page, added] = record.polled.try_emplace(place.page);
    page->second |= place.words;
    if (added && ++polled_pages_ > max_polled_pages) {
        polled_pages_ -= std::exchange(record.polled, {}).size();
        record.polls_everywhere = true;
    }
}

std::shared_ptr<const Example> Sites::earlier_example(const SiteRecord& record,
                                                      const Example& draft) const {
    const auto will_do = [&](const std::shared_ptr<const Example>& example) {
        return example && example->weight() >= draft.weight() &&
               (example->is_overwrite() ? example->told == draft.told : !draft.is_overwrite());
    };
    if (const Verdict* finding = verdicts.finding_at(record.site);
        finding != nullptr && will_do(finding->example)) {
        return finding->example;
    }
    if (auto own = record.last_example.lock();
        will_do(own) && (own->write.message == draft.write.message ||
                         record.ticket.use_count() > examples_per_site)) {
        return own;
    }
    auto last = last_example_.lock();
    return examples() >= full_examples && will_do(last) &&
                   last->site.is_of_one_call_with(record.site)
               ? last
               : nullptr;
}

std::shared_ptr<const Example> Sites::example_for(SiteRecord& record, Example draft, const Cpu& cpu,
                                                  Writer& writer) {
    if (auto earlier = earlier_example(record, draft)) {
        return earlier;
    }
    // What can only become a doubt leaves room for findings.
    const bool is_weak = draft.told == Told::nothing || draft.loaded == draft.expected;
    if (examples() >= (is_weak ? max_examples / 2 : max_examples)) {
        return nullptr;
    }
    if (!record.ticket) {
        record.ticket = std::make_shared<char>();
    }
    draft.site = record.site;
    draft.time = machine_.now();
    draft.snapshot = cpu.snapshot();
    draft.user = cpu.user_snapshot();
    draft.timeline =
        writer.timeline.last(examples() < full_examples ? Timeline::full_length : short_timeline);
    draft.tickets = {ticket_, record.ticket};

    auto example = std::make_shared<Example>(std::move(draft));
    record.last_example = last_example_ = example;
    std::erase_if(writer.open_examples, [](const auto& open) { return open.expired(); });
    if (writer.open_examples.size() < max_open_examples) {
        writer.open_examples.push_back(example);
    }
    return example;
}

void Sites::clear() {
    records_.clear();
    last_example_.reset();
    polled_pages_ = 0;
    verdicts = {};
}

} // namespace rdma_ro::detect
