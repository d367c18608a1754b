.. Written by utils/benchmark.

Measured on AMD EPYC with a Release build.

===============================================================  =======================  ==============  =======
Whole runs                                                       Measured                 Target          Verdict
===============================================================  =======================  ==============  =======
No network, a request                                            34 E (5.6 µs, E 165 ns)  at most 50 E    met
The same with a prefix cache under eviction and a profile table  45 E (5.0 µs, E 112 ns)  at most 150 E   met
``flow`` on ``wan``, a request                                   82 E (8.7 µs, E 106 ns)  at most 300 E   met
Speed of ``flow`` against ``tcp``                                1,250x                   over 200x       met
``tcp`` against bare sockets                                     1.08x (23,472 tokens/s)  at most 1.15x   met
A ``tcp`` token, 1,000 clients against 32                        1.46x                    at most 2.5x    met
1,000,000 requests against 100,000                               8.52x                    at most 11x     met
Memory for 1,000,000                                             101 MB                   at most 150 MB  met
The same growth under ``flow``                                   9.93x                    at most 11x     met
The same memory under ``flow``                                   110 MB                   at most 150 MB  met
A request with 100,000 queued, ``fcfs``                          1.41x                    at most 2x      met
A request with 100,000 queued, ``priority``                      1.57x                    at most 2x      met
A request with 100,000 queued, ``shortest``                      1.93x                    at most 2x      met
A request with 100,000 queued, ``fair``                          1.70x                    at most 2x      met
Set-up of 10,000 ``flow`` clients against bare nodes and links   1.25x                    at most 1.5x    met
A request under ``flow``, 64 servers against one                 1.84x (16.0 µs)          at most 3x      met
===============================================================  =======================  ==============  =======

=========================================  ======  =====
Parts                                      ns      E
=========================================  ======  =====
An empty event (E)                         104     1.0
Drawing a synthetic request                260     2.5
Pricing a step with the default GPU model  12      0.1
A request in the engine                    2,291   22.1
The same, token by token                   8,689   83.8
Encoding a token for the wire              45      0.4
A 512-token prompt over ``flow``           475     4.6
A 32k-token prompt over ``flow``           13,736  132.5
A 512 MiB transfer over ``flow``           1,292   12.5
=========================================  ======  =====
