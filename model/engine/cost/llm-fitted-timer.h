// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FITTED_TIMER_H
#define LLM_FITTED_TIMER_H

#include "llm-curve.h"
#include "llm-deployment.h"
#include "llm-step-timer.h"

#include <memory>
#include <string>

namespace ns3::llm
{

/// Step times from coefficients that utils/fit-cost-coefficients has fitted to a profile; null if
/// the deployment has none.
std::unique_ptr<StepTimer> CreateFittedTimer(const Deployment& deployment);

/// The deployments that have coefficients, for a message.
std::string ListFittedDeployments();

} // namespace ns3::llm

#endif // LLM_FITTED_TIMER_H
