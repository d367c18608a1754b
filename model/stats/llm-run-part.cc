// SPDX-License-Identifier: GPL-2.0-only

#include "llm-run-part.h"

#include "ns3/llm-error.h"

#include <fstream>
#include <map>
#include <type_traits>

namespace ns3::llm
{

namespace
{

/// "LLMPART" and the format's version.
constexpr uint64_t MAGIC = 0x01'54'52'41'50'4d'4c'4c;

enum class Record : uint8_t
{
    CLIENT,
    SERVER,
    TOTALS,
};

std::filesystem::path
GetPartPath(const std::filesystem::path& directory, uint32_t part)
{
    return directory / (".llm-part-" + std::to_string(part));
}

/// Moves values to or from bytes, so that one list of fields serves both ways. Writing changes
/// no value.
template <typename MoveBytes>
class Archive
{
  public:
    explicit Archive(MoveBytes move)
        : m_move(move)
    {
    }

    template <typename... T>
    void operator()(T&... values)
    {
        (Move(values), ...);
    }

  private:
    template <typename T>
    void Move(T& value)
    {
        static_assert(std::is_trivially_copyable_v<T>);
        m_move(reinterpret_cast<char*>(&value), sizeof(value));
    }

    void Move(Time& time)
    {
        int64_t steps = time.GetTimeStep();
        Move(steps);
        time = Time(steps);
    }

    template <typename T>
    void Move(std::optional<T>& value)
    {
        bool isSet = value.has_value();
        Move(isSet);
        if (isSet)
        {
            Move(value ? *value : value.emplace());
        }
    }

    template <typename List>
    void MoveList(List& list)
    {
        size_t size = list.size();
        Move(size);
        list.resize(size);
        for (auto& item : list)
        {
            Move(item);
        }
    }

    void Move(std::string& text)
    {
        MoveList(text);
    }

    template <typename T>
    void Move(std::vector<T>& list)
    {
        MoveList(list);
    }

    template <typename A, typename B>
    void Move(std::pair<A, B>& pair)
    {
        (*this)(pair.first, pair.second);
    }

    void Move(LlmRequestClass& c)
    {
        (*this)(c.name, c.slo.ttft, c.slo.tpot, c.slo.e2el);
    }

    void Move(LlmServerOutcome& o)
    {
        (*this)(o.status, o.reason, o.server, o.arrived, o.scheduled, o.firstToken, o.finished);
        (*this)(o.cachedTokens, o.preemptions, o.prefillServer);
        (*this)(o.kvTransferStarted, o.kvTransferFinished);
    }

    void Move(EndedAttempt& attempt)
    {
        LlmRequest& r = attempt.request;
        auto requestClass = r.requestClass ? std::optional(*r.requestClass) : std::nullopt;
        (*this)(r.promptTokens, r.outputTokens, r.maxTokens, r.priority, r.client, r.uid);
        (*this)(r.sendTime, r.index, r.id, requestClass, r.conversation, r.turn, r.attempt);
        r.requestClass = requestClass ? std::make_shared<LlmRequestClass>(*requestClass) : nullptr;

        LlmClientOutcome& o = attempt.outcome;
        (*this)(o.status, o.reason, o.receivedTokens, o.firstToken, o.finished);
        (*this)(o.stalls, o.stallTime, o.lateness, o.server, attempt.end);
    }

    void Move(ServerTotals& server)
    {
        LlmEngine::Stats& s = server.stats;
        (*this)(s.steps, s.slotSteps, s.usefulSlotSteps, s.extrapolatedSteps, s.preemptions);
        (*this)(server.seats, server.kvCapacity, server.policy, server.costModel);
    }

    void Move(RunTotals& totals)
    {
        std::vector<std::pair<std::string, std::vector<std::string>>> settings(
            totals.settings.begin(),
            totals.settings.end());
        (*this)(totals.clients, totals.servers, totals.loads, settings, totals.warnings);
        totals.settings.insert(settings.begin(), settings.end());
        totals.gaps.Transfer(*this);
    }

    MoveBytes m_move;
};

template <typename... T>
void
Store(OutputFile& file, T... values)
{
    Archive archive([&](const char* bytes, size_t size) { file.Write({bytes, size}); });
    archive(values...);
}

template <typename OnClient, typename OnServer>
RunTotals
ReadPart(const std::filesystem::path& path, OnClient onClient, OnServer onServer)
{
    std::ifstream file(path, std::ios::binary);
    Archive load([&](char* bytes, size_t size) {
        if (!file.read(bytes, static_cast<std::streamsize>(size)))
        {
            throw LlmError("cannot read " + path.string() +
                           ": has every process called FinishPart, with the same folder?");
        }
    });
    uint64_t magic = 0;
    load(magic);
    if (magic != MAGIC)
    {
        throw LlmError(path.string() + " is not a part of this version of llm-serving");
    }
    Record record{};
    for (load(record); record != Record::TOTALS; load(record))
    {
        if (record == Record::CLIENT)
        {
            EndedAttempt attempt;
            load(attempt);
            onClient(attempt);
            continue;
        }
        uint64_t uid = 0;
        LlmServerOutcome outcome;
        load(uid, outcome);
        onServer(uid, outcome);
    }
    RunTotals totals;
    load(totals);
    return totals;
}

} // namespace

RunPartWriter::RunPartWriter(const std::filesystem::path& directory, uint32_t part)
    : m_file(GetPartPath(directory, part))
{
    std::error_code ignored;
    std::filesystem::remove(GetPartPath(directory, part), ignored);
    Store(m_file, MAGIC);
    m_file.Flush();
}

void
RunPartWriter::AddClientOutcome(const LlmRequest& request,
                                const LlmClientOutcome& outcome,
                                Time now)
{
    Store(m_file, Record::CLIENT, EndedAttempt{request, outcome, now});
}

void
RunPartWriter::AddServerOutcome(uint64_t uid, const LlmServerOutcome& outcome)
{
    Store(m_file, Record::SERVER, uid, outcome);
}

void
RunPartWriter::Commit(RunTotals totals)
{
    Store(m_file, Record::TOTALS, std::move(totals));
    m_file.Commit();
}

RunTotals
ReadRunParts(const std::filesystem::path& directory, uint32_t parts, const AttemptSink& sink)
{
    std::map<uint64_t, std::pair<EndedAttempt, ServerReports>> cutShort;
    const auto ignore = [](const auto&...) {};
    const auto onClient = [&](const EndedAttempt& attempt) {
        if (attempt.outcome.server)
        {
            sink(attempt.request, attempt.outcome, attempt.end);
            return;
        }
        cutShort[attempt.request.uid].first = attempt;
    };
    const auto onServer = [&](uint64_t uid, const LlmServerOutcome& outcome) {
        if (const auto found = cutShort.find(uid); found != cutShort.end())
        {
            found->second.second.Add(outcome);
        }
    };

    RunTotals totals;
    for (uint32_t part = 0; part < parts; ++part)
    {
        totals.Add(ReadPart(GetPartPath(directory, part), onClient, ignore));
    }
    for (uint32_t part = 0; part < parts && !cutShort.empty(); ++part)
    {
        ReadPart(GetPartPath(directory, part), ignore, onServer);
    }
    for (auto& [uid, entry] : cutShort)
    {
        auto& [attempt, reports] = entry;
        reports.Complete(attempt.outcome);
        sink(attempt.request, attempt.outcome, attempt.end);
    }
    return totals;
}

void
RemoveRunParts(const std::filesystem::path& directory, uint32_t parts)
{
    for (uint32_t part = 0; part < parts; ++part)
    {
        std::error_code ignored;
        std::filesystem::remove(GetPartPath(directory, part), ignored);
    }
}

} // namespace ns3::llm
