.. Written by utils/benchmark.

Measured on AMD EPYC with a Release build, where E was 210 ns.

===============================================================  =========================  ==============  ==========
Whole runs                                                       Measured                   Target          Verdict
===============================================================  =========================  ==============  ==========
No network, a request                                            63 E (75,449 requests/s)   at most 50 E    **missed**
The same with a prefix cache under eviction and a profile table  87 E (54,317 requests/s)   at most 150 E   met
``flow`` on ``wan``, a request                                   124 E (38,226 requests/s)  at most 300 E   met
Speed of ``flow`` against ``tcp``                                1,413x                     over 200x       met
``tcp`` against bare sockets                                     1.15x (6,907 tokens/s)     at most 1.15x   **missed**
A ``tcp`` token, 1,000 clients against 32                        1.66x                      at most 2.5x    met
1,000,000 requests against 100,000                               11.37x                     at most 11x     **missed**
Memory for 1,000,000                                             101 MB                     at most 150 MB  met
The same growth under ``flow``                                   8.63x                      at most 11x     met
The same memory under ``flow``                                   110 MB                     at most 150 MB  met
A request with 100,000 queued, ``fcfs``                          1.37x                      at most 2x      met
A request with 100,000 queued, ``priority``                      1.57x                      at most 2x      met
A request with 100,000 queued, ``shortest``                      2.02x                      at most 2x      **missed**
A request with 100,000 queued, ``fair``                          2.01x                      at most 2x      **missed**
Set-up of 10,000 ``flow`` clients against bare nodes and links   1.36x (4.3 s)              at most 1.5x    met
A request under ``flow``, 64 servers against one                 2.13x (265 E)              at most 3x      met
===============================================================  =========================  ==============  ==========

=========================================  ======  =====
Parts                                      ns      E
=========================================  ======  =====
An empty event (E)                         210     1.0
Drawing a synthetic request                451     2.1
Pricing a step with the default GPU model  21      0.1
A request in the engine                    5,055   24.0
The same, token by token                   16,925  80.4
Encoding a token for the wire              89      0.4
A 512-token prompt over ``flow``           876     4.2
A 32k-token prompt over ``flow``           21,988  104.5
A 512 MiB transfer over ``flow``           3,393   16.1
=========================================  ======  =====
