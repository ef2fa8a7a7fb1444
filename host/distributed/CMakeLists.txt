incerta_sources(incerta communicator.cpp)
