#pragma once

// Power iteration on graphs and chains.

#include "incerta/chain.hpp"
#include "incerta/graph.hpp"
#include "incerta/long_run.hpp"
#include "incerta/pagerank.hpp"
