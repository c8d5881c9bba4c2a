# The words that a clause may be made of and still assert nothing, as lemmas. One word from outside
# makes it a claim, so a gap here costs a false alarm and never a pass. talk.py has the grammar.

# They say nothing by themselves.
small: >-
  's 'm 're 've 'd 'll n't ca wo ’ none anything something else any every much many lot little bit
  few really quite just again already still ever even rather please here now further additional
  another several enough cannot shall must one way thing sort kind myself yourself us truly
  completely totally exactly directly explicitly specifically clearly currently simply briefly
  actually along away back right around

# They join a sentence to the talk, and may stand alone.
discourse: >-
  however additionally furthermore moreover overall therefore thus hence finally lastly also well so
  unfortunately fortunately sadly regrettably hopefully honestly anyway basically summary conclusion
  note answer tl;dr ok okay alright sure certainly absolutely definitely oh ah hmm

# One of these, or a speaker, marks a clause as talk about the conversation.
courtesy: >-
  hello hi hey dear greetings thank thanks thx cheers goodbye bye welcome sorry apology apologize
  apologise pleasure regards sincerely congratulations idk dunno unsure n/a unknown question let
  please hesitate enjoy hope wish happy glad unable advice awesome perfect understood noted oops
  pardon appreciate appétit

# What such talk is made of, besides.
talk: >-
  able access address advice afraid ai answer anytime appreciate ask assist assistance assistant
  aware bad bear believe best better brief break breakdown certain chat check clarification clarify
  clear comment concern concise confirm confusion confusing context delay detail detailed
  determine difficult difficulty disappoint disappointing dive excellent experience explain
  explanation fair fantastic feedback feel final financial find fine follow friend frustrate
  frustrating frustration give go good great guidance guide happen hard hear help helpful idea
  impossible inconvenience info inform information inquiry insufficient interest interesting issue
  keep kind know knowledge language legal like list look love lovely matter medical message mind
  minute mistake model moment need nice opinion option outside beyond overview patience perfect
  personal point possible problem query quick reach ready relevant reply request response result
  say scope second see share short show situation sound specific start step stressful sum summarize
  summarise talk tell think time tip topic trouble try unclear understand understanding
  understandable upset useful verify wait walk want warm wonderful worry write accurate definitive
  remember mention appear seem worth important conclude infer forward touch take provide
  general get come imagine annoy annoying upsetting worrying awful terrible sad loss
  cause early previous last pull sort rundown recap below above rest soon stuck speculate guess
  decline virtual bot chatbot capability ability expertise continue proceed
  solve resolve settle mean rephrase repeat elaborate expand correct wrong error oversight
  misunderstanding hesitation feeling stress patient kindly true right important key main
  takeaway next suggestion recommendation available bon choose choice business customer loyal
  decision journey

# What an answer calls its passages, and what it says of them.
source: >-
  passage excerpt snippet chunk source document doc text article reference material record result
  context information info data datum documentation knowledge content faq json
citing: >-
  accord according base per go provide give above below retrieve available supply attach cite share
  following first second third other structured search state say mention note indicate suggest
  explain show report confirm specify add highlight describe emphasize emphasise point tell outline
  list read see find contain include cover discuss address detail answer relevant specific lack fail
  nothing neither question exact enough sufficient insufficient clear offer talk speak

# After these, "that" opens what is really being said.
telling: >-
  say tell note know understand confirm see find afraid aware mind remember remind reminder inform
  state mention think believe seem appear sorry indicate suggest explain show report specify add
  highlight describe emphasize emphasise point conclude infer share clarify announce look

negations: not n't no none nothing neither unable cannot lack fail

# A negated one of these leaves its object open, where "I can't offer refunds" says something.
knowing: find locate answer confirm know verify say tell determine see specify mention state

# With one of these, the sources are only said to leave out a part.
partly: specific enough sufficient detailed further additional more

# Information that is only called so names no topic.
vague: necessary needed required requested desired appropriate such ask query

# General advice has one of the first. If it has a subject, that is you, or it has one of the second.
advice: >-
  remember consult adapt adjust tailor customize customise verify check confirm seek review consider
  follow read contact refer speak talk discuss research reach exercise vary differ depend
  recommend advise advisable careful patient cautious stay see visit click ask
  practice safety rush
generalising: important essential crucial best idea advisable recommended vary differ may should
advising: >-
  always sure make forget important essential crucial best good idea suggest need want wish try
  double carefully own individual particular specific personal unique situation circumstance case
  preference taste liking condition result experience step tip instruction guideline direction advice
  recommendation suggestion precaution safety caution care judgment judgement sense common necessary
  appropriate accordingly accurate current date latest late recent official qualified professional
  expert doctor physician pharmacist healthcare health medical legal financial tax lawyer attorney
  adviser advisor specialist provider manufacturer authority local regulation law support customer
  service team staff representative website manual documentation term policy label information
  detail guidance help assistance question concern doubt unsure general guide decision change fit
  suit safe first look keep mind person source relevant personalized personalised link page
  site learn use take everyone people body version rule requirement break rush time process recipe seasoning
  amount quantity method approach plan goal budget lifestyle ingredient progress consistent

# No topic that holds one of these is idle.
particulars: >-
  free unlimited lifetime guarantee guaranteed complimentary exclusive bonus qualify entitle tomorrow
  daily weekly monthly promptly instantly immediately automatically tonight yesterday monday tuesday wednesday thursday friday saturday sunday

# A heading that ends in one of these lays down a rule: "Pets welcome".
rulings: welcome allowed permitted prohibited forbidden banned guaranteed accepted waived

# Fixed courtesies, whose words mean something else elsewhere. A ? stands for any one word, and
# a | between those that may.
formulas:
  - feel free
  - of course
  - no problem|worry|idea|clue|information
  - not sure
  - good|great|fair news|luck|morning|afternoon|evening|point|choice
  - of luck|service
  - take care
  - take your time
  - get|feel well|better soon
  - safe travel|journey|trip
  - all the best
  - all set
  - hold|hang on
  - a|one moment|second|sec
  - have a|an good|great|nice|lovely|wonderful|fantastic|pleasant|safe|amazing|excellent ?
  - you|with today
  - your|the day
  - talk|speak|you soon
  - got it
  - these step|tip|method|suggestion|instruction should|will|can help
  - detail|rule|information|thing may|can change
  - allow|contact|send me|us
  - look forward
  - value your
  - use your|caution|common
  - situation|case|body|person|everyone be different
  - that 's it|all
  - n a
  - make sense
  - in addition|short|brief|general|doubt
  - for example|instance
  - to sum|summarize|summarise|recap
  - keep|bear in mind
  - be aware|infer|conclude
  - worth note|mention
  - important to note|remember
  - it seem|appear
  - it look like
  - here|below be
  - anything else
  - that sound
  - that must be|have
  - hard|possible|impossible to say|determine|tell
  - enough|insufficient information
  - as need|necessary|always
  - real time
  - happy cooking|baking|travel|shopping|reading|holiday|coding|learning

# After a word on the right, the word on the left opens a topic, of which nothing is asserted.
topics:
  for: thank thanks sorry apologize apologise apology information detail step tip instruction
  with: help assist assistance luck check consult speak talk
  "on": information info detail comment advice question guidance data
  of: summary overview list breakdown mention aware sure record
  to: welcome step way instruction speak talk refer
  you: should
  me: send give tell show
  us: send give tell
  your: provide share clarify appreciate understand enjoy contact consult confirm
