// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ENDPOINT_H
#define LLM_ENDPOINT_H

#include "llm-acceptor.h"
#include "llm-connection-pool.h"

#include "ns3/application.h"

#include <map>
#include <optional>
#include <tuple>

namespace ns3::llm
{

/// An application's side of the network: its transports, its port and its connection pools.
class Endpoint
{
  public:
    static constexpr auto DEFAULT_TRANSPORTS = "tcp,udp,quic,flow,direct";

    explicit Endpoint(Ptr<Node> node);
    ~Endpoint();
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;

    /// The port at the node's first IPv4 address, else its first global IPv6 one, else direct.
    /// Throws LlmError if the node is null.
    static Address FindAddress(Ptr<Node> node, uint16_t port);

    /// @param transports a list such as "tcp,udp:8001"
    /// @param port for those that name none
    void Listen(const std::string& transports, uint16_t port, const Acceptor::Callback& accept);
    void StopListening();

    /// The pool, made on first use. A direct address always gets the direct transport.
    ConnectionPool& GetPool(TypeId transport,
                            const Address& remote,
                            const ConnectionPool::Settings& settings);

    /// Closes the connections that no request and no session of the application has.
    void CloseIdle();

  private:
    Ptr<LlmTransport> GetTransport(TypeId type);

    Ptr<Node> m_node;
    std::map<TypeId, Ptr<LlmTransport>> m_transports;
    std::map<std::tuple<TypeId, bool, Address>, ConnectionPool> m_pools;
    std::optional<Acceptor> m_acceptor;
};

/// Above 0, and different for each application of a run, on every MPI rank alike.
uint32_t GetApplicationNumber(const Application& application);

/// Whether the version is 2. Throws LlmError, naming the attribute, unless it is that or 1.1.
bool IsHttp2(const std::string& version, const char* attribute);

/// The transport for passing on a request that came over `incoming`: the one that is named, else
/// the same, but tcp after direct.
TypeId ChooseOnwardTransport(const std::string& name, TypeId incoming);

} // namespace ns3::llm

#endif // LLM_ENDPOINT_H
