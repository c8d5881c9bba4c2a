import { startCorrections } from "./corrections.js";
import { report } from "./elements.js";
import { startFiles } from "./files.js";
import { startFilters } from "./filters.js";
import { startKeys } from "./keys.js";
import { startList } from "./list.js";
import { drawOverview } from "./overview.js";
import { startPrint } from "./print.js";

if (report.run) drawOverview(report.run);
startCorrections();
startFiles();
startFilters();
startKeys();
startList();
startPrint();
