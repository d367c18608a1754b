// SPDX-License-Identifier: GPL-2.0-only

#include "llm-request-row.h"

#include "../io/llm-csv-row.h"

namespace ns3::llm
{

void
WriteRequestRow(OutputFile& file,
                const LlmRequest& request,
                const LlmClientOutcome& outcome,
                bool warmup,
                std::optional<bool> sloMet)
{
    static const LlmServerOutcome neverArrived;
    const LlmServerOutcome& server = outcome.server ? *outcome.server : neverArrived;

    CsvRow row(file);
    request.id.empty() ? row.Integer(request.index) : row.Text(request.id);
    row.Integer(request.client).Integer(server.server).Integer(request.priority);
    row.Word(ToString(outcome.status)).Text(outcome.reason);
    row.Integer(request.promptTokens).Integer(request.outputTokens);
    row.Integer(outcome.receivedTokens).Integer(server.cachedTokens).Integer(server.preemptions);
    row.Seconds(request.sendTime).Seconds(server.arrived).Seconds(server.scheduled);
    row.Seconds(server.firstToken).Seconds(server.finished);
    row.Seconds(outcome.firstToken).Seconds(outcome.finished).Integer(request.index);
    request.requestClass ? row.Text(request.requestClass->name) : row.Empty();
    row.Integer(request.conversation).Integer(request.turn).Integer(request.attempt);
    row.Integer(request.GetMaxTokens()).Integer(warmup ? 1 : 0);
    sloMet ? row.Integer(*sloMet ? 1 : 0) : row.Empty();
    row.Integer(outcome.stalls).Seconds(outcome.stallTime).Seconds(outcome.lateness);
    row.Integer(server.prefillServer);
    row.Seconds(server.kvTransferStarted).Seconds(server.kvTransferFinished).End();
}

} // namespace ns3::llm
