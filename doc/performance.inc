.. Written by utils/benchmark.

Measured on AMD EPYC with a Release build.

===============================================================  =======================  ==============  ==========
Whole runs                                                       Measured                 Target          Verdict
===============================================================  =======================  ==============  ==========
No network, a request                                            41 E (4.6 µs, E 113 ns)  at most 50 E    met
The same with a prefix cache under eviction and a profile table  47 E (4.9 µs, E 105 ns)  at most 150 E   met
``flow`` on ``wan``, a request                                   71 E (7.5 µs, E 106 ns)  at most 300 E   met
Speed of ``flow`` against ``tcp``                                1,593x                   over 200x       met
``tcp`` against bare sockets                                     1.03x (21,269 tokens/s)  at most 1.15x   met
A ``tcp`` token, 1,000 clients against 32                        2.00x                    at most 2.5x    met
1,000,000 requests against 100,000                               8.49x                    at most 11x     met
Memory for 1,000,000                                             100 MB                   at most 150 MB  met
The same growth under ``flow``                                   9.55x                    at most 11x     met
The same memory under ``flow``                                   110 MB                   at most 150 MB  met
A request with 100,000 queued, ``fcfs``                          1.40x                    at most 2x      met
A request with 100,000 queued, ``priority``                      1.58x                    at most 2x      met
A request with 100,000 queued, ``shortest``                      1.82x                    at most 2x      met
A request with 100,000 queued, ``fair``                          1.67x                    at most 2x      met
Set-up of 10,000 ``flow`` clients against bare nodes and links   1.56x                    at most 1.5x    **missed**
A request under ``flow``, 64 servers against one                 2.48x (18.7 µs)          at most 3x      met
===============================================================  =======================  ==============  ==========

=========================================  ======  =====
Parts                                      ns      E
=========================================  ======  =====
An empty event (E)                         192     1.0
Drawing a synthetic request                424     2.2
Pricing a step with the default GPU model  13      0.1
A request in the engine                    3,429   17.9
The same, token by token                   19,341  101.0
Encoding a token for the wire              82      0.4
A 512-token prompt over ``flow``           918     4.8
A 32k-token prompt over ``flow``           20,954  109.4
A 512 MiB transfer over ``flow``           2,445   12.8
=========================================  ======  =====
