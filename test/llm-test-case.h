// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TEST_CASE_H
#define LLM_TEST_CASE_H

#include "ns3/test.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace ns3::llm
{

/// A test case whose body is a function, so that a suite reads as a list of its claims.
class Case : public TestCase
{
  public:
    using Body = std::function<void(Case&)>;

    Case(const std::string& name, Body body)
        : TestCase(name),
          m_body(std::move(body))
    {
    }

    /// For a rounded figure, the tolerance is half of its last digit.
    void Expect(const std::string& what, double actual, double expected, double tolerance = 1e-9)
    {
        NS_TEST_EXPECT_MSG_EQ_TOL(actual, expected, tolerance, what);
    }

    /// Compares a figure of each request.
    void ExpectEach(const std::string& what,
                    const std::vector<double>& actual,
                    const std::vector<double>& expected)
    {
        NS_TEST_ASSERT_MSG_EQ(actual.size(), expected.size(), what);
        for (size_t i = 0; i < actual.size(); ++i)
        {
            Expect(what + " of request " + std::to_string(i), actual[i], expected[i]);
        }
    }

  private:
    void DoRun() override
    {
        m_body(*this);
    }

    Body m_body;
};

class Suite : public TestSuite
{
  public:
    Suite(const std::string& name, const std::vector<std::pair<std::string, Case::Body>>& cases)
        : TestSuite(name)
    {
        for (const auto& [caseName, body] : cases)
        {
            AddTestCase(new Case(caseName, body));
        }
    }
};

} // namespace ns3::llm

#endif // LLM_TEST_CASE_H
