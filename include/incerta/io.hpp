#pragma once

// Files, and the jobs that start from them. Link incerta::io for this.

#include "incerta/incerta.hpp"
#include "incerta/io/arviz.hpp"
#include "incerta/io/chain.hpp"
#include "incerta/io/comparison.hpp"
#include "incerta/io/draws.hpp"
#include "incerta/io/encoding.hpp"
#include "incerta/io/frame.hpp"
#include "incerta/io/graph.hpp"
#include "incerta/io/model.hpp"
#include "incerta/io/npy.hpp"
#include "incerta/io/optimize.hpp"
#include "incerta/io/plots.hpp"
#include "incerta/io/problems.hpp"
#include "incerta/io/report.hpp"
#include "incerta/io/rules.hpp"
#include "incerta/io/search.hpp"
#include "incerta/io/table.hpp"
#include "incerta/io/text.hpp"
